# The ratios that the published rollout policy iteration failed, on enough pairs to tell.
name: fifth_better
conditions:
  - paired.adjusted.score_ratio >= 1.2
  - paired.score_ratio >= 1.2
  - paired.moves_ratio >= 1.2
  - paired.games >= 512
