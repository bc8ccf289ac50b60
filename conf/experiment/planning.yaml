# champion_v3 against its own base, which does not plan, on the seeds of the experiment champion_v3.
# With that run's games stored, it takes about an hour of CPU.
candidate: champion_v3
baseline: ${candidate.base}
seeds: {start: 0x11420000, games: 512}
luck_adjust: true
luck: {model: value_v3}
gate: better_adjusted
