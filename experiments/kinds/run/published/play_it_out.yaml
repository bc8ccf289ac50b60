# Figures from keshavsaharia/drop7-bench.
claim: Playing the game out scores 64,304.83 against its continuation's 72,526.17; gate failed
note: >-
  Only the means were published. The single games are from a separate implementation
  that gives those means.
figures:
  verdict: fail
  candidate.mean_score: 64304.83
  baseline.mean_score: 72526.17
  candidate.mean_moves: 45.5
  baseline.mean_moves: 53.75
  candidate.clears_per_move: 1.51282
  baseline.clears_per_move: 1.69147
  paired.leave_one_out_clears_wins: 0
games:
  candidate:
    0x3df00000: {score: 37430, moves: 30, clears: 31, reveals: 14}
    0x3df00001: {score: 151329, moves: 92, clears: 176, reveals: 94}
    0x3df00002: {score: 47463, moves: 35, clears: 49, reveals: 22}
    0x3df00003: {score: 93806, moves: 65, clears: 118, reveals: 61}
    0x3df00004: {score: 44505, moves: 35, clears: 47, reveals: 22}
    0x3df00005: {score: 40554, moves: 30, clears: 39, reveals: 19}
    0x3df00006: {score: 57797, moves: 43, clears: 57, reveals: 27}
    0x3df00007: {score: 43606, moves: 35, clears: 47, reveals: 19}
    0x3df00008: {score: 57521, moves: 40, clears: 54, reveals: 22}
    0x3df00009: {score: 67754, moves: 50, clears: 77, reveals: 38}
    0x3df0000a: {score: 52158, moves: 40, clears: 52, reveals: 21}
    0x3df0000b: {score: 77735, moves: 51, clears: 79, reveals: 37}
  baseline:
    0x3df00000: {score: 51614, moves: 40, clears: 65, reveals: 32}
    0x3df00001: {score: 43777, moves: 35, clears: 45, reveals: 18}
    0x3df00002: {score: 136005, moves: 95, clears: 184, reveals: 100}
    0x3df00003: {score: 51874, moves: 40, clears: 61, reveals: 29}
    0x3df00004: {score: 73644, moves: 55, clears: 89, reveals: 43}
    0x3df00005: {score: 105160, moves: 75, clears: 142, reveals: 75}
    0x3df00006: {score: 74538, moves: 55, clears: 100, reveals: 59}
    0x3df00007: {score: 70677, moves: 50, clears: 84, reveals: 43}
    0x3df00008: {score: 73195, moves: 55, clears: 88, reveals: 42}
    0x3df00009: {score: 50805, moves: 40, clears: 69, reveals: 35}
    0x3df0000a: {score: 50845, moves: 40, clears: 52, reveals: 22}
    0x3df0000b: {score: 88180, moves: 65, clears: 112, reveals: 59}
