format: 1
name: rollout_pi_512
notes: ''
tags: {}
candidate:
  policy: rollout_pi
  base: null
  continuation:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 15
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 50
  trigger: 0
  trigger_rule: null
  candidates: 7
  shortlist: null
  band: null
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
    rule: mean
    confidence: 0.95
    threshold: 0.0
    guards: []
    best_of_several: false
    moves_threshold: null
    downside: null
    finished: false
  replay:
    panel_tag: 1347571785
    reveal_tag: 1347572310
    disc_tag: 1347573331
    tie_frame: canonical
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
  start: '0x11110000'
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
  discs: 0.15
  reveals: 0.22
  baseline: 1.6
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
