# Published: one step of rollout policy iteration on fair D1, on four seeds.
candidate: rollout_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x3d600000, games: 4}
rules: {level_bonus: 17000, max_moves: 500}
gate: rollout_pi
