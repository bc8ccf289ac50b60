# Published: the rollout veto against fair D4 on 32 fresh seeds, where it lost.
candidate: veto
baseline: {policy: fair, depth: 4}
seeds: {start: 0xa51e0000, games: 32}
rules: {level_bonus: 17000, max_moves: 600}
gate: veto_retest
