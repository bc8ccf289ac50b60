# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: veto_pilot
notes: ''
tags: {}
candidate:
  policy: veto_pilot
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
  band: 7000.0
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
  start: '0x3ded0000'
  games: 1
rules:
  level_bonus: 7000
  max_moves: 1000
gate:
  name: veto_pilot
  conditions:
  - paired.score_diff > 0
  - paired.moves_diff > 0
  - candidate.clears_per_move > baseline.clears_per_move
  - paired.worse_half_score_ratio >= 0.9
  - paired.worse_half_moves_ratio >= 0.9
  - paired.leave_one_out_wins >= 3
tracking:
  experiment: drop7
