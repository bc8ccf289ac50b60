# The first shipped value network. learned_v3 is the strongest.
defaults: [learned_v1]
