# Rollouts of the model's own one-move policy label every legal column.
defaults: [/method_kind@_here_: long_outcomes, _self_]

samples: 400_000  # rollouts
shards: 4
games: 64
moves: 1  # positions labelled in each game, a round
batch: 128
tapes: 2  # for each column
horizon: 25
held_out: 150  # positions on which the ranking of columns is scored, after each lap
held_out_tapes: 28
