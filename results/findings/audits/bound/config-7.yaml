# Every setting of one audit. To repeat it: drop7 audit THIS_FILE
format: 1
name: audit_bound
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
  continuation:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
  tail:
    evaluator: learned_v1
    model: value_v1
  tapes: 49
  common_random_numbers: true
  block: 49
  reveals: hidden
  salt: 0
  horizon: 3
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
    confidence: 0.99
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
seeds:
  start: '0x22000000'
  games: 256
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate: null
luck_adjust: false
luck:
  model: value_v1
  discs: null
  reveals: null
  baseline: null
  depth: 2
audit:
  positions: 4000
  player:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
  judge:
    policy: judge
    base: null
    continuation:
      policy: learned_v1
      model: value_v1
      depth: 1
      strata: 7
      reveal_samples: 1
    tail:
      evaluator: learned_v1
      model: value_v1
    tapes: 98
    common_random_numbers: true
    block: 49
    reveals: hidden
    salt: 0
    horizon: 7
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
      played: 3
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
    replay: null
    stages: []
  scope: all
tracking:
  experiment: drop7 audits
