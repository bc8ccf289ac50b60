# Above 600,000, with one-sided 95% confidence.
name: champion_fast_v2
conditions:
  - candidate.adjusted.lower > 600000
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
