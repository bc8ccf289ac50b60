# Does terminal policy iteration beat fair D1? About a quarter of an hour on two fast cores.
candidate: terminal_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x111c0000, games: 512}
luck_adjust: true
luck: {discs: 0.3, reveals: 0.36}
gate: better_adjusted
