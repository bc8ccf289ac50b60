# The first stage of drop7-bench's million-point protocol. A pass opens a protected block.
name: million_qualify
conditions:
  - candidate.mean_score > 1050000
  - candidate.bootstrap_lower > 1000000
  - candidate.games == 256
  - rules.level_bonus == 17000
  - rules.max_moves == 2000
bootstrap:
  resamples: 100000
  score_seed: "0xd7b0057a"
