format: 1
name: terminal_rollout_64
notes: ''
tags: {}
candidate:
  policy: terminal_rollout
  base:
    policy: fair
    depth: 3
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  continuation:
    policy: fair
    depth: 3
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  tail: null
  tapes: 8
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 500
  trigger: 0
  trigger_rule: null
  candidates: 3
  shortlist:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: plain
  band: null
  outcome:
    death: null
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
    threshold: 0.0
    guards: []
    best_of_several: false
    moves_threshold: null
    downside: null
    finished: true
  replay: null
  stages:
  - tapes: 2
    horizon: null
    salt: null
    replay: null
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
      finished: true
    keep: 7
    rank:
    - return
  - tapes: 4
    horizon: null
    salt: null
    replay: null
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
      finished: true
    keep: 7
    rank:
    - return
baseline:
  policy: fair
  depth: 3
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0x111d0000'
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
  discs: 0.45
  reveals: 0.62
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
