format: 1
name: terminal_pi_512
notes: ''
tags: {}
candidate:
  policy: terminal_pi
  base:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  continuation:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 255
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 200
  trigger: 0
  trigger_rule: null
  candidates: 7
  shortlist: null
  band: null
  outcome:
    death: 0.0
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
    confidence: 0.99
    threshold: 10000.0
    guards: []
    best_of_several: false
    moves_threshold: 2.0
    downside:
      points: 100000.0
      moves: 25
      limit: 0.1
    finished: false
  replay:
    panel_tag: 1413760336
    reveal_tag: 1414682188
    disc_tag: 1414941011
    tie_frame: real
    termwise: true
    stride: 1
  stages: []
baseline:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: fused
seeds:
  start: '0x111c0000'
  games: 512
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
  discs: 0.3
  reveals: 0.36
  baseline: null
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
