# The million-point gate of drop7-bench, as its protected and final stages apply it.
name: million
conditions:
  - candidate.mean_score > 1000000
  - candidate.bootstrap_lower > 1000000
  - candidate.lower > 1000000
  - candidate.games >= 256
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
bootstrap:
  resamples: 100000
  score_seed: "0xd7b0057a"
