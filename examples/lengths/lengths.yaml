# The defaults of `drop7 lengths`: a value for every field of its `Settings`.
candidate: learned
seeds:
  start: 0x10000000  # `TAKEN`, in experiments/seeds.py, lists the seeds that are never fresh
  games: 64
name: null
workers: null
results_dir: results
tracking: {enabled: true, uri: null, experiment: drop7-lengths}
