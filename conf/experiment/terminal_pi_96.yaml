# Does terminal policy iteration beat fair D1? As many games as a quarter of an hour of CPU gives.
candidate: terminal_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x11120000, games: 96}
luck_adjust: true
luck: {discs: 0.3, reveals: 0.36}
gate: better_adjusted
