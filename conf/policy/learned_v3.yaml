# The strongest value network, played one move deep, on two samples of each move's reveals.
defaults: [learned_v2, _self_]

model: value_v3
