# Above 650,000, with one-sided 95% confidence.
name: champion_v2
conditions:
  - candidate.adjusted.lower > 650000
  - candidate.games >= 256
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
