# The published first stage of the survival rollout, on four pairs.
name: survival_rollout
conditions:
  - paired.score_ratio >= 1.5
  - paired.moves_ratio >= 1.5
  - candidate.mean_moves >= 150
  - paired.joint_wins >= 3
  - candidate.censored == 0
