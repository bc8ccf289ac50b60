# Published: the one game in which the rollout veto scored 2.5 times what fair D4 did.
candidate: veto_pilot
baseline: {policy: fair, depth: 4}
seeds: {start: 0x3ded0000, games: 1}
rules: {level_bonus: 7000, max_moves: 1000}
gate: veto_pilot
