format: 1
name: quickstart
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
    independent_reveals: false
  continuation:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
    independent_reveals: false
  tail:
    evaluator: learned_v1
    model: value_v1
  tapes: 14
  common_random_numbers: true
  block: 49
  reveals: hidden
  salt: 0
  horizon: 2
  trigger: 0
  trigger_rule: null
  candidates: 7
  shortlist: null
  band: null
  outcome:
    death: null
    tail_weight: 1.0
    per_move: 0.0
    per_missed_move: 0.0
    worst_weight: 0.0
    worst_share: 0.25
    expected: null
    played: 1
    fade: 1.0
  race:
    target: ''
    args: {}
    data: []
    policies: {}
    rounds: 4
    halving: false
    confidence: 0.85
    margin: 300.0
  switch:
    target: ''
    args: {}
    data: []
    policies: {}
    rule: bound
    confidence: 0.8
    threshold: 0.0
    guards: []
    best_of_several: false
    moves_threshold: null
    downside: null
    finished: false
  replay: null
  stages: []
baseline:
  policy: learned_v1
  model: value_v1
  depth: 1
  strata: 7
  reveal_samples: 1
  independent_reveals: false
seeds:
  start: '0x10010000'
  games: 64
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
