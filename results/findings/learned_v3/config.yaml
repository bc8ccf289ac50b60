# Every setting. The command `run` of drop7 takes this file.
format: 1
name: learned_v3
notes: ''
tags: {}
candidate:
  policy: learned_v3
  model: value_v3
  depth: 1
  strata: 7
  reveal_samples: 2
  independent_reveals: true
baseline:
  policy: learned_v2
  model: value_v2
  depth: 1
  strata: 7
  reveal_samples: 2
  independent_reveals: true
seeds:
  start: '0x11400000'
  games: 4096
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: better_adjusted
  conditions:
  - paired.adjusted.lower > 0
luck_adjust: true
luck:
  model: value_v3
  discs: null
  reveals: null
  baseline: null
  depth: 1
tracking:
  experiment: drop7
