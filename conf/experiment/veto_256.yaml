# Is the veto really worse than fair D4?
candidate: veto
baseline: {policy: fair, depth: 4}
seeds: {start: 0x11100000, games: 256}
luck_adjust: true
luck: {discs: 0.4, reveals: 0.7}
gate: worse_adjusted
