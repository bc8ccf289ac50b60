format: 1
name: minimax
notes: ''
tags: {}
candidate:
  policy: minimax
  adversary: scenario
  depth: 3
  strata: 5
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
  start: '0x11150000'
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
  discs: 0.27
  reveals: 0.42
  baseline: 1.6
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
