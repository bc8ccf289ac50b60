# Regenerative B0 in whole games, which it never played, under its published gate.
candidate: regenerative
baseline: {policy: fair, depth: 4, arithmetic: fused}
seeds: {start: 0x111b0000, games: 8}
luck_adjust: true
luck: {discs: 0.4, reveals: 0.7}
gate: regenerative
