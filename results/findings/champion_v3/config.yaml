# Every setting. The command `run` of drop7 takes this file.
format: 1
name: champion_v3
notes: ''
tags: {}
candidate:
  policy: champion_v3
  base:
    policy: learned_v3
    model: value_v3
    depth: 1
    strata: 7
    reveal_samples: 2
    independent_reveals: true
  continuation:
    policy: learned_v3
    model: value_v3
    depth: 1
    strata: 7
    reveal_samples: 2
    independent_reveals: true
  second_move:
    policy: learned_v3
    model: value_v3
    depth: 1
    strata: 7
    reveal_samples: 14
    independent_reveals: true
  tail:
    evaluator: learned_v3
    model: value_v3
  tapes: 896
  common_random_numbers: true
  block: 7
  reveals: hidden
  salt: 0
  horizon: 6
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
    expected: true
    played: 1
    fade: 0.9
  race:
    target: ''
    args: {}
    data: []
    policies: {}
    rounds: 7
    halving: false
    confidence: 0.98
    margin: 200.0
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
baseline:
  policy: champion_v2
  base:
    policy: learned_v2
    model: value_v2
    depth: 1
    strata: 7
    reveal_samples: 2
    independent_reveals: true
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
  tapes: 1792
  common_random_numbers: true
  block: 7
  reveals: hidden
  salt: 0
  horizon: 6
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
    expected: true
    played: 2
    fade: 0.85
  race:
    target: ''
    args: {}
    data: []
    policies: {}
    rounds: 8
    halving: false
    confidence: 0.98
    margin: 200.0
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
seeds:
  start: '0x11430000'
  games: 1024
baseline_factor: 1
tape:
  kind: seeded
  rounds: []
rules:
  level_bonus: 17000
  max_moves: 2000
gate:
  name: champion_v3
  conditions:
  - candidate.adjusted.lower > 700000
  - candidate.games >= 384
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
luck_adjust: true
luck:
  model: value_v3
  discs: null
  reveals: null
  baseline: null
  depth: 2
tracking:
  experiment: drop7
