# An example sweep: is a rollout's budget better spent on more tapes or on a longer horizon?
candidate: rollout
baseline: {policy: fair, depth: 1}
seeds: {start: 0x10020000, games: 32}
gate: better
sweep:
  candidate.tapes: [14, 49]
  candidate.horizon: [2, 4, 8]
