# The published gate of regenerative B0, for eight pairs.
# It judged stored positions; these conditions carry over to whole games. Its test of both halves
# of the games is left out.
name: regenerative
conditions:
  - candidate.rollout.switch_rate >= 0.05
  - paired.score_ratio >= 1.1
  - paired.moves_ratio >= 1.05
  - paired.lower > 0
  - paired.moves_lower > 0
  - candidate.clears_per_move >= baseline.clears_per_move
  - candidate.reveals_per_move >= baseline.reveals_per_move
  - paired.losses <= 2
