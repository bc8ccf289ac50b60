# Every setting. The command `run` of drop7 takes this file.
format: 1
name: leaning
notes: ''
tags: {}
candidate:
  policy: python
  target: mine-fc23a723f11a.py:pick
  args:
    lean: 0
  data: []
  policies: {}
baseline:
  policy: random
  salt: 0
seeds:
  start: '0xb804fd00'
  games: 12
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
  discs: null
  reveals: null
  baseline: null
  depth: 1
tracking:
  experiment: drop7
