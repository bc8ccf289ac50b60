# Better than the baseline, on luck-adjusted scores. It needs luck_adjust=true.
name: better_adjusted
conditions:
  - paired.adjusted.lower > 0
