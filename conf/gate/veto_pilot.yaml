# The published first stage of the rollout veto, planned for four games. One was played.
name: veto_pilot
conditions:
  - paired.score_diff > 0
  - paired.moves_diff > 0
  - candidate.clears_per_move > baseline.clears_per_move
  - paired.worse_half_score_ratio >= 0.9
  - paired.worse_half_moves_ratio >= 0.9
  - paired.leave_one_out_wins >= 3
