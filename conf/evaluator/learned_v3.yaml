# The strongest value network: as wide as learned_v2, and trained for longer.
defaults: [learned_v1, _self_]

model: value_v3
