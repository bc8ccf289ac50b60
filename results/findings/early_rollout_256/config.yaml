# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: early_rollout_256
notes: ''
tags: {}
candidate:
  policy: early_rollout
  base: null
  continuation:
    policy: fair
    depth: 1
    strata: 1
    reveal_samples: 1
    arithmetic: plain
  tail:
    evaluator: fair
    arithmetic: plain
  tapes: 7
  block: 7
  reveals: ordered
  salt: 0
  horizon: 25
  trigger: 0
  candidates: 7
  shortlist: null
  band: null
  outcome:
    death: -250000.0
    tail_weight: 1.0
    per_move: 0.0
    per_missed_move: -15000.0
    worst_weight: 0.35
    worst_share: 0.25
    expected: false
    played: 1
    fade: 1.0
  race:
    rounds: 1
    halving: true
    confidence: null
    margin: 0.0
  switch:
    rule: mean
    confidence: 0.95
    threshold: 0.0
    guards: []
    best_of_several: false
    moves_threshold: null
    downside: null
    finished: false
  replay: null
  stages: []
baseline:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11180000'
  games: 256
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
  discs: 0.15
  reveals: 0.22
  baseline: 1.6
  depth: 1
tracking:
  experiment: drop7
