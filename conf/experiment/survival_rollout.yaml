# Published without figures: the survival rollout against fair D1, on four seeds.
candidate: survival_rollout
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x3d610000, games: 4}
rules: {level_bonus: 17000, max_moves: 500}
gate: survival_rollout
