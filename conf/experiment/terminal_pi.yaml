# Published: terminal policy iteration against fair D1, on eight seeds.
candidate: terminal_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x3d6d0010, games: 8}
rules: {level_bonus: 17000, max_moves: 1000}
gate: terminal_pi
