# Worse than the baseline, on luck-adjusted scores. It needs luck_adjust=true.
name: worse_adjusted
conditions:
  - paired.adjusted.upper < 0
