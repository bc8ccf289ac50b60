# The published gate of terminal policy iteration, on eight pairs.
name: terminal_pi
conditions:
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.joint_wins >= 6
