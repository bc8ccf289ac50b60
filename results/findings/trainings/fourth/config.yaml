# Every setting. The command `train` of drop7 takes this file.
format: 1
name: fourth
method:
  method: td
  samples: 1200000000
  shards: 12
  games: 2048
  moves: 6
  batch: 4096
  members: 1
  discount: 1.0
  trace: 0.5
  strata: 7
rules:
  level_bonus: 17000
  max_moves: 2000
start:
  model: model-610ea75785a2.npz
width: 256
laps: 1
rate: 0.0005
rate_left: 0.0
weight_decay: 0.01
trial_games: 2048
trial_policy:
  policy: champion_fast_v2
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
  tapes: 84
  common_random_numbers: true
  block: 7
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
    expected: true
    played: 1
    fade: 0.76
  race:
    target: ''
    args: {}
    data: []
    policies: {}
    rounds: 6
    halving: false
    confidence: 0.84
    margin: 600.0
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
confidence: 0.5
seed: 5
tracking:
  experiment: drop7 training
