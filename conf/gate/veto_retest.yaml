# The published retest of the rollout veto, on 32 pairs.
name: veto_retest
conditions:
  - paired.score_diff > 0
  - paired.bootstrap_lower > 0
  - paired.moves_diff > 0
  - paired.wins >= 20
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - candidate.rollout.switch_rate >= 0.02  # a veto that hardly ever acts has not been tested
bootstrap:
  resamples: 20000
  score_seed: "0xa51e5eed"
  moves_seed: "0xa51e6eed"
