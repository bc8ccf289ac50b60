# What does assuming the worst cost? Both arms search the same scenarios, at about the same cost.
candidate: minimax
baseline: {policy: fair, depth: 3}
seeds: {start: 0x11150000, games: 256}
luck_adjust: true
luck: {discs: 0.27, reveals: 0.42, baseline: 1.6}
gate: worse_adjusted
