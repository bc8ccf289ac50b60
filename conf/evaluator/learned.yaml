# The first shipped value network. learned_v2 is stronger.
defaults: [learned_v1]
