format: 1
name: expectiminimax
notes: ''
tags: {}
candidate:
  policy: expectiminimax
  adversary: disc
  depth: 2
  strata: 7
  evaluator:
    evaluator: fair
    arithmetic: plain
  prune: true
baseline:
  policy: fair
  depth: 3
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11160000'
  games: 256
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: worse_adjusted
  conditions:
  - paired.adjusted.upper < 0
luck_adjust: true
luck:
  model: value_v1
  discs: 0.4
  reveals: 0.54
  baseline: 1.15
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
