# Above 700,000, with one-sided 95% confidence.
name: champion_v3
conditions:
  - candidate.adjusted.lower > 700000
  - candidate.games >= 384
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
