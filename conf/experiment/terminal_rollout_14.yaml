# Does terminal rollout beat its base? As many games as a quarter of an hour of CPU gives.
candidate: terminal_rollout
baseline: {policy: fair, depth: 3}
seeds: {start: 0x11130000, games: 14}
luck_adjust: true
luck: {discs: 0.45, reveals: 0.62}
gate: better_adjusted
