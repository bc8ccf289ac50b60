# The second fast champion against the first. It takes about 20 minutes of CPU.
candidate: champion_fast_v2
baseline: champion_fast_v1
seeds: {start: 0x11310000, games: 1536}
luck_adjust: true
gate: champion_fast_v2
