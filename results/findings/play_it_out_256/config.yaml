# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: play_it_out_256
notes: ''
tags: {}
candidate:
  policy: play_it_out
  base: null
  continuation:
    policy: single_sample
    evaluator:
      evaluator: fair
      arithmetic: fused
    depth: 1
    strata: 1
    reveal_samples: 1
    turn_leaves: false
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 7
  block: 1
  reveals: ordered
  salt: 0
  horizon: 16
  trigger: 0
  candidates: 7
  shortlist: null
  band: null
  outcome:
    death: -1000000.0
    tail_weight: 0.0
    per_move: 0.0
    per_missed_move: 0.0
    worst_weight: 0.0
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
  replay:
    panel_tag: 1179800656
    reveal_tag: 1179801164
    disc_tag: 1180059987
    tie_frame: canonical
    termwise: false
    stride: 1
  stages: []
baseline:
  policy: single_sample
  evaluator:
    evaluator: fair
    arithmetic: fused
  depth: 1
  strata: 1
  reveal_samples: 1
  turn_leaves: false
seeds:
  start: '0x11190000'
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
