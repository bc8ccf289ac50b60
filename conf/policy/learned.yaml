# The first shipped value network, played one move deep. learned_v3 is the strongest.
defaults: [learned_v1]
