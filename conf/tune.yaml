# Where `drop7 tune` differs from audit.yaml. docs/laboratory.md explains every setting.
defaults: [audit, _self_]

seeds: {start: 0x23000000, games: 512}
audit:
  positions: 50000  # the most that a trial is valued on
  player: learned_v1
  run: null
  arm: candidate
  table: null
  last: null
  judge:
    policy: judge
    continuation: {policy: learned_v1, label: auto}
    second_move: {policy: learned_v1, label: auto}
    tail: {evaluator: learned_v1, label: auto}
  scope: switches
tune:
  budget: 10m  # CPU seconds of all workers together, or minutes or hours: 10m, 2h
  max_ms_per_move: null  # a costlier trial is dropped
  by: audit  # or games
  seed: 0  # of Optuna's sampler
  space: {}  # as in {candidate.horizon: "int(interval(2,8))"}; overrides add to it
tracking: {enabled: true, uri: null, experiment: drop7 tuning}
