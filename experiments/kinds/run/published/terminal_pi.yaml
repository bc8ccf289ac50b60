# Figures from keshavsaharia/drop7-bench.
claim: Terminal policy iteration lasts 77, 50, 55, 35, 35, 65, 55 and 105 moves; gate failed
note: >-
  Its scores were lost, and only those lengths were published. Fair D1's games are from a
  separate implementation.
figures:
  verdict: fail
  candidate.rollout.triggers: 477
games:
  candidate:
    0x3d6d0010: {moves: 77}
    0x3d6d0011: {moves: 50}
    0x3d6d0012: {moves: 55}
    0x3d6d0013: {moves: 35}
    0x3d6d0014: {moves: 35}
    0x3d6d0015: {moves: 65}
    0x3d6d0016: {moves: 55}
    0x3d6d0017: {moves: 105}
  baseline:
    0x3d6d0010: {score: 175575, moves: 55, clears: 99, reveals: 59}
    0x3d6d0011: {score: 217012, moves: 65, clears: 113, reveals: 59}
    0x3d6d0012: {score: 137985, moves: 45, clears: 62, reveals: 29}
    0x3d6d0013: {score: 106109, moves: 35, clears: 52, reveals: 24}
    0x3d6d0014: {score: 104315, moves: 35, clears: 41, reveals: 19}
    0x3d6d0015: {score: 209231, moves: 65, clears: 109, reveals: 55}
    0x3d6d0016: {score: 172801, moves: 55, clears: 88, reveals: 43}
    0x3d6d0017: {score: 230607, moves: 70, clears: 130, reveals: 67}
