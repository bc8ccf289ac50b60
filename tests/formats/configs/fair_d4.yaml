format: 1
name: fair_d4
notes: ''
tags: {}
candidate:
  policy: fair
  depth: 4
  strata: 5
  reveal_samples: 1
  arithmetic: plain
baseline: null
seeds:
  start: '0x3da40000'
  games: 64
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate: null
luck_adjust: false
luck:
  model: value_v2
  discs: null
  reveals: null
  baseline: null
  depth: 2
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
