# Does a cheap rollout improve on its base?
candidate: quick
baseline: learned
seeds: {start: 0x10090000, games: 32}
gate: ahead
