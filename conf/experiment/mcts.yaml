# Is Monte Carlo tree search, at its defaults, better than fair D3? It costs over twice as much.
candidate: mcts
baseline: {policy: fair, depth: 3}
seeds: {start: 0x11140000, games: 256}
luck_adjust: true
luck: {discs: 0.55, reveals: 0.65, baseline: 0.9}
gate: better_adjusted
