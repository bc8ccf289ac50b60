# The first fast champion, against the network alone.
candidate: champion_fast_v1
baseline: learned_v1
seeds: {start: 0x11020000, games: 384}
luck_adjust: true
luck: {discs: 1, reveals: 1.3}
gate: champion_fast
