format: 1
name: survival_rollout
notes: ''
tags: {}
candidate:
  policy: survival_rollout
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
  tapes: 31
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 100
  trigger: 0
  trigger_rule: null
  candidates: 7
  shortlist: null
  band: null
  outcome:
    death: -1000000.0
    tail_weight: 1.0
    per_move: 3400.0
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
    panel_tag: 1397903188
    reveal_tag: 1397904972
    disc_tag: 1398163795
    tie_frame: canonical
    termwise: false
    stride: 1
  stages: []
baseline:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: fused
seeds:
  start: '0x3d610000'
  games: 4
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 500
gate:
  name: survival_rollout
  conditions:
  - paired.score_ratio >= 1.5
  - paired.moves_ratio >= 1.5
  - candidate.mean_moves >= 150
  - paired.joint_wins >= 3
  - candidate.censored == 0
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
