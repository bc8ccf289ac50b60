format: 1
name: terminal_pi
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
  start: '0x3d6d0010'
  games: 8
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 1000
gate:
  name: terminal_pi
  conditions:
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.joint_wins >= 6
luck_adjust: false
luck:
  model: value_v2
  discs: null
  reveals: null
  baseline: null
  depth: 2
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
