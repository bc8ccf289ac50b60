# Is Monte Carlo tree search better than fair search at about the same cost?
candidate: mcts
baseline: {policy: fair, depth: 3}
seeds: {start: 0x11140000, games: 256}
luck_adjust: true
luck: {discs: 0.55, reveals: 0.65, baseline: 0.9}
gate: better_adjusted
