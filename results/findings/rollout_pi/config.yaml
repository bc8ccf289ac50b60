# Every setting of one run. To repeat it: drop7 run config.yaml
format: 1
name: rollout_pi
notes: ''
tags: {}
candidate:
  policy: rollout_pi
  base: null
  continuation:
    policy: fair
    depth: 1
    strata: 5
    reveal_samples: 1
    arithmetic: fused
  tail:
    evaluator: fair
    arithmetic: fused
  tapes: 15
  horizon: 50
  trigger: 0
  candidates: 7
  band: null
  outcome:
    death: -1000000.0
    tail_weight: 1.0
  switch:
    rule: mean
    confidence: 0.95
    threshold: 0.0
    guards: []
  replay:
    panel_tag: 1347571785
    reveal_tag: 1347572310
    disc_tag: 1347573331
    tie_frame: canonical
baseline:
  policy: fair
  depth: 1
  strata: 5
  reveal_samples: 1
  arithmetic: fused
seeds:
  start: '0x3d600000'
  games: 4
rules:
  level_bonus: 17000
  max_moves: 500
gate:
  name: rollout_pi
  conditions:
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.joint_wins >= 3
tracking:
  experiment: drop7
