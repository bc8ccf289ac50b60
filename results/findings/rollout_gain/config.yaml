# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: rollout_gain
notes: ''
tags: {}
candidate:
  policy: rollout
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
  tapes: 49
  block: 49
  reveals: hidden
  salt: 0
  horizon: 3
  trigger: 0
  candidates: 7
  band: null
  outcome:
    death: null
    tail_weight: 1.0
    expected: null
    played: 1
    fade: 1.0
  race:
    rounds: 4
    halving: false
    confidence: 0.85
    margin: 300.0
  switch:
    rule: bound
    confidence: 0.8
    threshold: 0.0
    guards: []
    best_of_several: false
  replay: null
baseline:
  policy: learned_v1
  model: value_v1
  depth: 1
  strata: 7
  reveal_samples: 1
seeds:
  start: '0x11010000'
  games: 512
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: fifth_better
  conditions:
  - paired.adjusted.score_ratio >= 1.2
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - paired.games >= 512
luck_adjust: true
luck:
  model: value_v1
  discs: 0.85
  reveals: 1.1
  depth: 1
tracking:
  experiment: drop7
