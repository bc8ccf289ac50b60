format: 1
name: learned
notes: ''
tags: {}
candidate:
  policy: learned_v1
  model: value_v1
  depth: 1
  strata: 7
  reveal_samples: 1
  independent_reveals: false
baseline:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11000000'
  games: 2048
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: learned
  conditions:
  - candidate.adjusted.mean_score > 340000
  - candidate.adjusted.variance_ratio <= 0.2
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
luck_adjust: true
luck:
  model: value_v1
  discs: 0.8
  reveals: 0.85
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
