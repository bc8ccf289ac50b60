# Does terminal rollout beat its base? It takes 11 minutes on two Zen 4 cores.
candidate: terminal_rollout
baseline: {policy: fair, depth: 3}
seeds: {start: 0x111d0000, games: 64}
luck_adjust: true
luck: {discs: 0.45, reveals: 0.62}
gate: better_adjusted
