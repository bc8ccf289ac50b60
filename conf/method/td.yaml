# Temporal differences from self-play, with each target averaged over its move's reveals.
defaults: [/method_kind@_here_: td, _self_]

samples: 8_000_000  # to learn from, over all laps
shards: 6  # a round plays `moves` moves in each of `shards` sets of `games` games
games: 384
moves: 10
batch: 1024
members: 1  # networks in the model
discount: 1  # of the points to come, for each move
trace: 0.6  # the lambda of TD(lambda)
strata: 7  # reveal scenarios behind each target
