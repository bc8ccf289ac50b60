# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: conservative
notes: ''
tags: {}
candidate:
  policy: conservative
  model: ensemble_v1
  base:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  confidence: 0.975
  threshold: 0.0
baseline:
  policy: fair
  depth: 2
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11060000'
  games: 512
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
  discs: 0.8
  reveals: 0.85
  depth: 1
tracking:
  experiment: drop7
