# Every setting of one training. To repeat it: drop7 train config.yaml
format: 1
name: wide
method:
  method: td
  samples: 302000000
  shards: 8
  games: 1024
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
  model: value_v1
width: 256
laps: 6
rate: 0.0008
rate_left: 0.0
weight_decay: 0.01
trial_games: 4000
confidence: 0.5
seed: 2
tracking:
  experiment: drop7 training
