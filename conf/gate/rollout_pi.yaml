# The published first stage of public rollout policy iteration, on four pairs.
name: rollout_pi
conditions:
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.joint_wins >= 3
