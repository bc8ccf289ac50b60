# Above the best published mean, 535,153, with one-sided 95% confidence.
name: record
conditions:
  - candidate.adjusted.lower > 535153
  - candidate.games >= 256
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
