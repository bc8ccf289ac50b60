# Do rollouts improve on the policy that they continue with, by a fifth?
candidate: rollout
baseline: learned_v1
seeds: {start: 0x11010000, games: 512}
luck_adjust: true
luck: {discs: 0.85, reveals: 1.1}
gate: fifth_better
