format: 1
name: luck_bias
notes: ''
tags: {}
candidate:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: plain
baseline: null
seeds:
  start: '0x11050000'
  games: 20000
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: luck-is-unbiased
  conditions:
  - candidate.adjusted.luck_lower < 0
  - candidate.adjusted.luck_upper > 0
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
