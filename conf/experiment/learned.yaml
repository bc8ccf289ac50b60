# The value network one move deep, against fair D1.
candidate: learned_v1
baseline: {policy: fair, depth: 1}
seeds: {start: 0x11000000, games: 2048}
luck_adjust: true
luck: {discs: 0.8, reveals: 0.85}
gate: learned
