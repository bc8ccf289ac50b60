# Published: judging a move by playing the game out, against its own continuation.
candidate: play_it_out
baseline: single_sample
seeds: {start: 0x3df00000, games: 12}
rules: {level_bonus: 7000, max_moves: 1000}
gate: play_it_out
