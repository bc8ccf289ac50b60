# Does terminal policy iteration beat fair D1? It takes 11 minutes on two Zen 4 cores.
candidate: terminal_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x111c0000, games: 512}
luck_adjust: true
luck: {discs: 0.3, reveals: 0.36}
gate: better_adjusted
