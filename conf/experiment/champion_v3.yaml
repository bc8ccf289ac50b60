# The third champion against the second. It takes about three hours of CPU.
candidate: champion_v3
baseline: champion_v2
seeds: {start: 0x11420000, games: 512}
luck_adjust: true
luck: {model: value_v3}
gate: champion_v3
