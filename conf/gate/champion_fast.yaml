# Near the 489,321 of the published tables under a depth-3 search.
name: champion_fast
conditions:
  - candidate.adjusted.lower > 480000
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
