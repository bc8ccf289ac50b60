# Every setting. The command `audit` of drop7 takes this file.
format: 1
name: champion_moves
notes: ''
tags: {}
candidate: null
baseline:
  policy: learned_v2
  model: value_v2
  depth: 1
  strata: 7
  reveal_samples: 2
  independent_reveals: true
seeds:
  start: '0x22000000'
  games: 100000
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
  depth: 1
audit:
  positions: 1000
  player:
    policy: learned_v1
    model: value_v1
    depth: 1
    strata: 7
    reveal_samples: 1
    independent_reveals: false
  run: null
  arm: candidate
  table: positions-69f00fd1412d.parquet
  last: null
  judge:
    policy: judge
    base: null
    continuation:
      policy: learned_v2
      model: value_v2
      depth: 1
      strata: 7
      reveal_samples: 2
      independent_reveals: true
    tail:
      evaluator: learned_v2
      model: value_v2
    tapes: 784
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
