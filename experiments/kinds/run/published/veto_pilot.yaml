# Figures from keshavsaharia/drop7-bench.
claim: On one seed the rollout veto scores 404,047 against fair D4's 159,616
figures:
  candidate.mean_score: 404047
  baseline.mean_score: 159616
  candidate.rollout.triggers: 179
  candidate.rollout.challengers: 1063
  candidate.rollout.switches: 12
  candidate.rollout.passing: 15
  candidate.rollout.failed_survival: 214
  candidate.rollout.failed_clears: 598
  candidate.rollout.failed_return: 1048
  candidate.rollout.failed_band: 120
  candidate.rollout.moves: 201677
  candidate.rollout.continuations: 192983
games:
  candidate:
    0x3ded0000: {score: 404047, moves: 250, clears: 569, reveals: 329}
  baseline:
    0x3ded0000: {score: 159616, moves: 105, clears: 207, reveals: 115}
