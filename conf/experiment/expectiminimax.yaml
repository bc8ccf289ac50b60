# What does assuming the worst next disc cost, against fair search at about the same cost?
candidate: expectiminimax
baseline: {policy: fair, depth: 3}
seeds: {start: 0x11160000, games: 256}
luck_adjust: true
luck: {discs: 0.4, reveals: 0.54, baseline: 1.15}
gate: worse_adjusted
