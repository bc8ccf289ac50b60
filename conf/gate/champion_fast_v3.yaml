# Above 630,000, with one-sided 95% confidence.
name: champion_fast_v3
conditions:
  - candidate.adjusted.lower > 630000
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
