# The wide value network: stronger than learned_v1, and slower.
defaults: [learned_v1, _self_]

model: value_v2
