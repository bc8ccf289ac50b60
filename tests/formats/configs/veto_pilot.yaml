format: 1
name: veto_pilot
notes: ''
tags: {}
candidate:
  policy: veto_pilot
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
  band: 7000.0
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
    best_of_several: false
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
  start: '0x3ded0000'
  games: 1
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 7000
  max_moves: 1000
gate:
  name: veto_pilot
  conditions:
  - paired.score_diff > 0
  - paired.moves_diff > 0
  - candidate.clears_per_move > baseline.clears_per_move
  - paired.worse_half_score_ratio >= 0.9
  - paired.worse_half_moves_ratio >= 0.9
  - paired.leave_one_out_wins >= 3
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
