# One move deep, clear of the best published one-move player's 328,039.
name: learned
conditions:
  - candidate.adjusted.mean_score > 340000
  - candidate.adjusted.variance_ratio <= 0.2
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
