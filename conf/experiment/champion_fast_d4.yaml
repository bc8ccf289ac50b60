# The first fast champion, against drop7-bench's reference.
candidate: champion_fast_v1
baseline: {policy: fair, depth: 4}
seeds: {start: 0x11030000, games: 48}
luck_adjust: true
luck: {discs: 0.85, reveals: 1.1}
gate: better
