# The value network one move deep, against fair D1.
candidate: learned_v1
baseline: {policy: fair, depth: 1}
seeds: {start: 0x11000000, games: 2048}
luck_adjust: true
gate: learned
