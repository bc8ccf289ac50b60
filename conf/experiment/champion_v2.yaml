# The second champion against the first. It takes over an hour of CPU.
candidate: champion_v2
baseline: champion_v1
seeds: {start: 0x11320000, games: 384}
luck_adjust: true
gate: champion_v2
