# What `drop7 train` does when nothing else is said. docs/learning.md explains every setting.

method: td  # how targets are made: a file of conf/method/
rules: {level_bonus: 17000, max_moves: 2000}
start: null  # start.model=PATH trains on from a model
width: 128  # units of the first layer, for each of the two orientations
laps: 4
rate: 0.001  # Adam's
rate_left: 0  # the share of it that is left at the end; it falls linearly
weight_decay: 0.01
trial_games: 1500  # after each lap, of its policy and of the incumbent
trial_policy: none  # plays the trials with the network as its model, such as rollout
confidence: 0.95  # of the paired bound that replaces the incumbent
seed: 0  # of training's own stream

name: null  # default: the method's
workers: null  # default: every core
backend: {kind: local, address: null, timeout: 60}  # or dask; see docs/cluster.md
results_dir: results
tracking: {enabled: true, uri: null, experiment: drop7 training}
