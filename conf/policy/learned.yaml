# The first shipped value network, played one move deep. learned_v2 is stronger.
defaults: [learned_v1]
