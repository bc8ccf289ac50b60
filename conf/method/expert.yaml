# Expert iteration: fair D4 teaches the first lap, and a search over the model the others.
defaults: [/method_kind@_here_: expert, _self_]

samples: 1_500_000  # after the first lap
shards: 4
games: 128
moves: 1
batch: 512
teacher: {policy: fair, depth: 4}
teacher_games: 16
depth: 2  # of the search over the model
