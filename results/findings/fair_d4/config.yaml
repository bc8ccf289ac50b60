# Every setting of one run. To repeat it: drop7 run config.yaml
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
rules:
  level_bonus: 17000
  max_moves: 2000
gate: null
tracking:
  experiment: drop7
