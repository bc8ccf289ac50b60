# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: veto_retest
notes: ''
tags: {}
candidate:
  policy: veto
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
  horizon: 25
  trigger: 4
  candidates: 7
  band: 17000.0
  outcome:
    death: -1000000.0
    tail_weight: 1.0
  switch:
    rule: bound
    confidence: 0.975
    threshold: 0.0
    guards:
    - survival
    - clears
  replay:
    panel_tag: 1144148564
    reveal_tag: 1144148566
    disc_tag: 1144149587
    tie_frame: real
baseline:
  policy: fair
  depth: 4
  strata: 5
  reveal_samples: 1
  arithmetic: plain
seeds:
  start: '0xa51e0000'
  games: 32
rules:
  level_bonus: 17000
  max_moves: 600
gate:
  name: veto_retest
  conditions:
  - paired.score_diff > 0
  - paired.bootstrap_lower > 0
  - paired.moves_diff > 0
  - paired.wins >= 20
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - candidate.rollout.switch_rate >= 0.02
  bootstrap:
    resamples: 20000
    score_seed: '0xa51e5eed'
    moves_seed: '0xa51e6eed'
tracking:
  experiment: drop7
