# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: veto_several
notes: ''
tags: {}
candidate:
  policy: veto
  base:
    policy: fair
    depth: 4
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  continuation:
    policy: fair
    depth: 2
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  tail:
    evaluator: fair
    arithmetic: plain
  tapes: 7
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 25
  trigger: 4
  trigger_rule: null
  candidates: 7
  shortlist: null
  band: 17000.0
  outcome:
    death: -1000000.0
    tail_weight: 1.0
    per_move: 0.0
    per_missed_move: 0.0
    worst_weight: 0.0
    worst_share: 0.25
    expected: false
    played: 1
    fade: 1.0
  race:
    target: ''
    args: {}
    data: []
    policies: {}
    rounds: 1
    halving: true
    confidence: null
    margin: 0.0
  switch:
    target: ''
    args: {}
    data: []
    policies: {}
    rule: bound
    confidence: 0.975
    threshold: 0.0
    guards:
    - survival
    - clears
    best_of_several: true
    moves_threshold: null
    downside: null
    finished: false
  replay:
    panel_tag: 1144148564
    reveal_tag: 1144148566
    disc_tag: 1144149587
    tie_frame: real
    termwise: true
    stride: 1
  stages: []
baseline:
  policy: fair
  depth: 4
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x11230000'
  games: 96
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
  depth: 2
tracking:
  experiment: drop7
