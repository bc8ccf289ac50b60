# Better than the baseline: the mean score is higher, with one-sided 95% confidence.
name: better
conditions:
  - paired.lower > 0
