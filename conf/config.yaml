# What `drop7 run` does when nothing else is said. docs/experiments.md explains every setting.

name: null  # default: the experiment's name, or "CANDIDATE vs BASELINE"
notes: ""
tags: {}
candidate: {policy: fair, depth: 2}
baseline: {policy: fair, depth: 1}  # none: play one arm
seeds: {start: 0x10000000, games: 256}  # start: fresh takes seeds that nothing has played
baseline_factor: 1  # 4: the baseline also plays the next seeds, for 4 times the games
tape: {kind: seeded, rounds: []}  # hidden: a value lies under each gray disc
rules: {level_bonus: 17000, max_moves: 2000}
gate: none
eliminate: false  # true: a sweep stops playing a variant once it is shown not to be the best
luck_adjust: false  # true: also give each score less its luck, and statistics of that
luck: {model: null, discs: null, reveals: null, baseline: null, depth: null}  # null: automatic

workers: null  # default: every core
backend: {kind: local, address: null, timeout: 60}  # or dask; see docs/cluster.md
results_dir: results
reuse: true  # false: play even the games that are stored
tracking: {enabled: true, uri: null, experiment: drop7}
