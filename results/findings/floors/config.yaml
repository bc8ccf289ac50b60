# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: floors
notes: ''
tags: {}
candidate:
  policy: random
  salt: 0
baseline:
  policy: centre
seeds:
  start: '0x11070000'
  games: 512
rules:
  level_bonus: 17000
  max_moves: 2000
gate: null
luck_adjust: false
luck:
  model: value_v1
  discs: 0.8
  reveals: 0.85
  depth: 1
tracking:
  experiment: drop7
