# The third network against the second, each one move deep.
candidate: learned_v3
baseline: learned_v2
seeds: {start: 0x11400000, games: 4096}
luck_adjust: true
luck: {model: value_v3}
gate: better_adjusted
