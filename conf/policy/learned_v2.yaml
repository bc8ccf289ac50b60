# Fair search, one move deep, with the wide value network as its leaf.
defaults: [learned_v1, _self_]

model: value_v2
