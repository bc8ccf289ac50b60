# Does terminal rollout beat its base? About a quarter of an hour on two fast cores.
candidate: terminal_rollout
baseline: {policy: fair, depth: 3}
seeds: {start: 0x111d0000, games: 64}
luck_adjust: true
luck: {discs: 0.45, reveals: 0.62}
gate: better_adjusted
