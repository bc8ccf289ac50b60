# One move deep, a mean well above learned_v1's 378,000.
name: learned_v2
conditions:
  - candidate.adjusted.mean_score > 430000
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
