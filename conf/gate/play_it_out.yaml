# The published gate of playing the game out, on twelve pairs.
name: play_it_out
conditions:
  - candidate.mean_score >= 250000
  - paired.clears_ratio >= 1.05
  - paired.leave_one_out_clears_wins >= 9  # read as ahead in both, by any margin
