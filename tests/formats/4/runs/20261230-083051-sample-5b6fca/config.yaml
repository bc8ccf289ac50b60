# Every setting. The command `run` of drop7 takes this file.
format: 1
name: sample
notes: ''
tags: {}
candidate:
  policy: learned_v1
  model: model-97806cb4d9c1.npz
  depth: 1
  strata: 7
  reveal_samples: 1
  independent_reveals: false
baseline:
  policy: centre
seeds:
  start: '0x10000000'
  games: 4
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: sample
  conditions:
  - paired.lower > 0
luck_adjust: false
luck:
  model: value_v1
  discs: null
  reveals: null
  baseline: null
  depth: 1
tracking:
  experiment: drop7
