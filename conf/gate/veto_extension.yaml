# The published extension of the veto's pilot, judged on all four games of the first stage.
name: veto_extension
conditions:
  - paired.score_diff > 0
  - paired.moves_diff > 0
  - candidate.clears_per_move > baseline.clears_per_move
  - candidate.reveals_per_move > baseline.reveals_per_move
  - paired.worse_half_score_ratio >= 0.9
  - paired.worse_half_moves_ratio >= 0.9
  - paired.leave_one_out_wins >= 3
  - paired.joint_wins >= 3  # the pilot's game, and two of the three new ones
