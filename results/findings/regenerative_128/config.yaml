# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: regenerative_128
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
  block: 1
  reveals: ordered
  salt: 0
  horizon: 75
  trigger: 0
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
    rounds: 1
    halving: true
    confidence: null
    margin: 0.0
  switch:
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
  start: '0x111e0000'
  games: 128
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
  discs: 0.4
  reveals: 0.7
  baseline: 1.0
  depth: 1
tracking:
  experiment: drop7
