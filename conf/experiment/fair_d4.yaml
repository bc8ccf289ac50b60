# Published: the 64 games behind drop7-bench's reference score for fair D4.
candidate: {policy: fair, depth: 4}
baseline: none
seeds: {start: 0x3da40000, games: 64}
rules: {level_bonus: 17000, max_moves: 2000}
