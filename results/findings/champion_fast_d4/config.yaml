# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: champion_fast_d4
notes: ''
tags: {}
candidate:
  policy: champion_fast_v1
  base:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
  continuation:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
  tail:
    evaluator: learned_v1
    model: value_v1
  tapes: 56
  block: 7
  reveals: hidden
  salt: 0
  horizon: 4
  trigger: 0
  candidates: 7
  band: null
  outcome:
    death: null
    tail_weight: 1.0
    expected: true
    played: 1
    fade: 0.7
  race:
    rounds: 4
    halving: false
    confidence: 0.8
    margin: 300.0
  switch:
    rule: mean
    confidence: 0.95
    threshold: 0.0
    guards: []
    best_of_several: false
  replay: null
baseline:
  policy: fair
  depth: 4
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11030000'
  games: 48
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: better
  conditions:
  - paired.lower > 0
luck_adjust: true
luck:
  model: value_v1
  discs: 0.85
  reveals: 1.1
  depth: 1
tracking:
  experiment: drop7
