# The wide network against the narrow one, each one move deep.
candidate: learned_v2
baseline: learned_v1
seeds: {start: 0x11300000, games: 4096}
luck_adjust: true
luck: {model: value_v2}
gate: learned_v2
