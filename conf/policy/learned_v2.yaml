# Fair search, one move deep, with the wide value network as its leaf and twice the reveals.
defaults: [learned_v1, _self_]

model: value_v2
reveal_samples: 2
independent_reveals: true
