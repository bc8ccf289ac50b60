# Conservative fitted policy iteration: an ensemble overrules a base policy only on its lower bound.
defaults: [/method_kind@_here_: conservative, _self_]

samples: 1_500_000
shards: 4
games: 192
moves: 1
batch: 512
members: 4  # each leaves out its own quarter of the samples
base: {policy: fair, depth: 1}
confidence: 0.975
threshold: 0  # points that the bound must exceed
