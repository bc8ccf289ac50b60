# A first experiment: does one step of rollout improve on the policy that it continues with?
candidate: {policy: rollout, tapes: 14, horizon: 2}
baseline: learned
seeds: {start: 0x10010000, games: 64}
luck_adjust: true
luck: {depth: 1}  # the quicker adjustment
gate: better_adjusted
