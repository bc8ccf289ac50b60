# Is Monte Carlo tree search better than fair D3 at about the same cost?
candidate: {policy: mcts, iterations: 50}
baseline: {policy: fair, depth: 3}
seeds: {start: 0x111a0000, games: 256}
luck_adjust: true
luck: {discs: 0.5, reveals: 0.6}
gate: better_adjusted
