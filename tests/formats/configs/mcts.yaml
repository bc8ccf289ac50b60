format: 1
name: mcts
notes: ''
tags: {}
candidate:
  policy: mcts
  iterations: 130
  exploration: 1.4
  horizon: 4
  strata: 14
  playout:
    policy: fair
    depth: 1
    strata: 1
    reveal_samples: 1
    arithmetic: plain
  playouts: 1
  evaluator:
    evaluator: fair
    arithmetic: plain
  death: null
  salt: 0
baseline:
  policy: fair
  depth: 3
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11140000'
  games: 256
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
  model: value_v1
  discs: 0.55
  reveals: 0.65
  baseline: 0.9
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
