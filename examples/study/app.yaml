# The config of app.py. Its keys are drop7's settings, and Hydra's own.
experiment: first
candidate: {policy: quick, horizon: 2}
tags:
  study: horizons
  job: ${hydra:job.name}
workers: 1  # for each of the launcher's jobs
results_dir: results
