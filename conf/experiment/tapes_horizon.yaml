# An example sweep: is a rollout's budget better spent on more tapes or on a longer horizon?
candidate: rollout
baseline: learned
seeds: {start: 0x10020000, games: 32}
luck_adjust: true
luck: {depth: 1}  # the quicker adjustment
gate: better_adjusted
sweep:
  candidate.tapes: [14, 49]
  candidate.horizon: [2, 3, 4]
