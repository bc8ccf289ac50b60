format: 1
name: play_it_out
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
    independent_reveals: false
    turn_leaves: false
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 7
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 16
  trigger: 0
  trigger_rule: null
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
  independent_reveals: false
  turn_leaves: false
seeds:
  start: '0x3df00000'
  games: 12
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 7000
  max_moves: 1000
gate:
  name: play_it_out
  conditions:
  - candidate.mean_score >= 250000
  - paired.clears_ratio >= 1.05
  - paired.leave_one_out_clears_wins >= 9
luck_adjust: false
luck:
  model: value_v1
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
