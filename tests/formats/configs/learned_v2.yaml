format: 1
name: learned_v2
notes: ''
tags: {}
candidate:
  policy: learned_v2
  model: value_v2
  depth: 1
  strata: 7
  reveal_samples: 2
  independent_reveals: true
baseline:
  policy: learned_v1
  model: value_v1
  depth: 1
  strata: 7
  reveal_samples: 1
  independent_reveals: false
seeds:
  start: '0x11300000'
  games: 4096
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: learned_v2
  conditions:
  - candidate.adjusted.mean_score > 430000
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
luck_adjust: true
luck:
  model: value_v2
  discs: null
  reveals: null
  baseline: null
  depth: 1
tracking:
  experiment: drop7
  enabled: true
  uri: null
workers: null
backend:
  kind: local
  address: null
  timeout: 60
results_dir: results
reuse: true
