# Figures from keshavsaharia/drop7-bench.
claim: Rollouts over fair D1 give 1.0697 times its score and 1.0256 times its moves; gate failed
note: >-
  Only the means were published. The single games are from a separate implementation
  that gives those means.
figures:
  verdict: fail
  candidate.mean_score: 162491.50
  baseline.mean_score: 151909.25
  candidate.mean_moves: 50.00
  baseline.mean_moves: 48.75
  paired.score_ratio: 1.0697
  paired.moves_ratio: 1.0256
  paired.joint_wins: 2
  paired.lower: -2137.01
  paired.moves_lower: -4.38
  candidate.reveals_per_move: 0.69500
  baseline.reveals_per_move: 0.86154
  candidate.rollout.moves: 540185
  candidate.rollout.continuations: 520235  # published as 520,435, with one more for each real move
games:
  candidate:
    0x3d600000: {score: 104011, moves: 35, clears: 40, reveals: 16}
    0x3d600001: {score: 246141, moves: 75, clears: 133, reveals: 67}
    0x3d600002: {score: 158103, moves: 45, clears: 66, reveals: 29}
    0x3d600003: {score: 141711, moves: 45, clears: 63, reveals: 27}
  baseline:
    0x3d600000: {score: 103426, moves: 35, clears: 45, reveals: 22}
    0x3d600001: {score: 227799, moves: 70, clears: 126, reveals: 68}
    0x3d600002: {score: 156094, moves: 50, clears: 88, reveals: 48}
    0x3d600003: {score: 120318, moves: 40, clears: 56, reveals: 30}
