# The wide value network, played one move deep, on two samples of each move's reveals.
defaults: [learned_v1, _self_]

model: value_v2
reveal_samples: 2
independent_reveals: true
