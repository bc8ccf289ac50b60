format: 1
name: regenerative
notes: ''
tags: {}
candidate:
  policy: regenerative
  base:
    policy: fair
    depth: 4
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  continuation:
    policy: fair
    depth: 2
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 21
  common_random_numbers: true
  block: 1
  reveals: ordered
  salt: 0
  horizon: 75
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
    rule: bound
    confidence: 0.95
    threshold: 0.0
    guards:
    - survival
    - clears
    - reveals
    best_of_several: false
    moves_threshold: 0.0
    downside: null
    finished: false
  replay:
    panel_tag: 1347568176
    reveal_tag: 1347572310
    disc_tag: 1347573331
    tie_frame: canonical
    termwise: false
    stride: 1
  stages:
  - tapes: 7
    horizon: 25
    salt: null
    replay:
      panel_tag: 1347567920
      reveal_tag: 1347572310
      disc_tag: 1347573331
      tie_frame: canonical
      termwise: false
      stride: 3
    switch: null
    keep: 3
    rank:
    - survival
    - clears
    - return
  - tapes: null
    horizon: 50
    salt: null
    replay:
      panel_tag: 1347567920
      reveal_tag: 1347572310
      disc_tag: 1347573331
      tie_frame: canonical
      termwise: false
      stride: 1
    switch:
      target: ''
      args: {}
      data: []
      policies: {}
      rule: mean
      confidence: 0.95
      threshold: 0.0
      guards:
      - survival
      - clears
      best_of_several: false
      moves_threshold: null
      downside: null
      finished: false
    keep: 1
    rank:
    - return
baseline:
  policy: fair
  depth: 4
  strata: 5
  reveal_samples: 1
  arithmetic: fused
seeds:
  start: '0x111b0000'
  games: 8
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: regenerative
  conditions:
  - candidate.rollout.switch_rate >= 0.05
  - paired.score_ratio >= 1.1
  - paired.moves_ratio >= 1.05
  - paired.lower > 0
  - paired.moves_lower > 0
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.losses <= 2
luck_adjust: true
luck:
  model: value_v1
  discs: 0.4
  reveals: 0.7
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
