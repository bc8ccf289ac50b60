# The first champion. It takes over half an hour of CPU.
candidate: champion_v1
baseline: learned_v1
seeds: {start: 0x11040000, games: 256}
luck_adjust: true
luck: {discs: 1, reveals: 1.3}
gate: record
