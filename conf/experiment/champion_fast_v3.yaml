# The third fast champion against the second. It takes about 45 minutes of CPU.
candidate: champion_fast_v3
baseline: champion_fast_v2
seeds: {start: 0x11410000, games: 4096}
luck_adjust: true
luck: {model: value_v3}
gate: champion_fast_v3
