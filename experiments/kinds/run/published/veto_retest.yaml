# Figures from keshavsaharia/drop7-bench.
claim: Over 32 pairs the veto loses 46,510.5 a game (9 wins, 4 ties, 19 losses); gate failed
figures:
  verdict: fail
  candidate.mean_score: 292779.56
  baseline.mean_score: 339290.03
  candidate.mean_moves: 86.344
  baseline.mean_moves: 98.656
  paired.score_diff: -46510.47
  paired.bootstrap_lower: -91924.58
  paired.sd: 159175
  paired.wins: 9
  paired.ties: 4
  paired.losses: 19
  paired.moves_diff: -12.3125
  paired.moves_bootstrap_lower: -24.34375
  candidate.clears_per_move: 1.9515
  baseline.clears_per_move: 2.0200
  candidate.reveals_per_move: 1.0749
  baseline.reveals_per_move: 1.1308
  candidate.rollout.triggers: 2137
  candidate.rollout.challengers: 12314
  candidate.rollout.switches: 68
  candidate.rollout.passing: 103
  candidate.rollout.failed_survival: 3732
  candidate.rollout.failed_clears: 7854
  candidate.rollout.failed_return: 12203
  candidate.rollout.failed_band: 720
  candidate.rollout.moves: 2063075
  candidate.rollout.continuations: 1961918
games:
  candidate:
    0xa51e0000: {score: 526591, moves: 150, rollout_switches: 1, rollout_triggers: 114}
    0xa51e0001: {score: 214699, moves: 65, rollout_switches: 3, rollout_triggers: 56}
    0xa51e0002: {score: 176644, moves: 55, rollout_switches: 3, rollout_triggers: 45}
    0xa51e0003: {score: 465734, moves: 135, rollout_switches: 3, rollout_triggers: 128}
    0xa51e0004: {score: 143420, moves: 45, rollout_switches: 1, rollout_triggers: 37}
    0xa51e0005: {score: 194094, moves: 60, rollout_switches: 2, rollout_triggers: 47}
    0xa51e0006: {score: 232549, moves: 70, rollout_switches: 2, rollout_triggers: 55}
    0xa51e0007: {score: 120820, moves: 40, rollout_switches: 2, rollout_triggers: 27}
    0xa51e0008: {score: 290483, moves: 85, rollout_switches: 3, rollout_triggers: 66}
    0xa51e0009: {score: 284553, moves: 85, rollout_switches: 6, rollout_triggers: 71}
    0xa51e000a: {score: 289778, moves: 85, rollout_switches: 0, rollout_triggers: 70}
    0xa51e000b: {score: 250529, moves: 75, rollout_switches: 1, rollout_triggers: 63}
    0xa51e000c: {score: 395863, moves: 115, rollout_switches: 4, rollout_triggers: 94}
    0xa51e000d: {score: 289088, moves: 81, rollout_switches: 1, rollout_triggers: 64}
    0xa51e000e: {score: 191094, moves: 60, rollout_switches: 3, rollout_triggers: 45}
    0xa51e000f: {score: 122011, moves: 40, rollout_switches: 2, rollout_triggers: 31}
    0xa51e0010: {score: 514425, moves: 145, rollout_switches: 4, rollout_triggers: 103}
    0xa51e0011: {score: 799183, moves: 225, rollout_switches: 4, rollout_triggers: 166}
    0xa51e0012: {score: 120299, moves: 39, rollout_switches: 2, rollout_triggers: 29}
    0xa51e0013: {score: 173147, moves: 53, rollout_switches: 3, rollout_triggers: 40}
    0xa51e0014: {score: 396440, moves: 115, rollout_switches: 2, rollout_triggers: 85}
    0xa51e0015: {score: 177074, moves: 55, rollout_switches: 1, rollout_triggers: 43}
    0xa51e0016: {score: 524179, moves: 150, rollout_switches: 1, rollout_triggers: 95}
    0xa51e0017: {score: 120286, moves: 40, rollout_switches: 1, rollout_triggers: 30}
    0xa51e0018: {score: 418881, moves: 120, rollout_switches: 2, rollout_triggers: 82}
    0xa51e0019: {score: 229632, moves: 70, rollout_switches: 1, rollout_triggers: 60}
    0xa51e001a: {score: 355766, moves: 105, rollout_switches: 6, rollout_triggers: 93}
    0xa51e001b: {score: 346058, moves: 100, rollout_switches: 0, rollout_triggers: 82}
    0xa51e001c: {score: 329559, moves: 95, rollout_switches: 2, rollout_triggers: 55}
    0xa51e001d: {score: 231569, moves: 70, rollout_switches: 0, rollout_triggers: 49}
    0xa51e001e: {score: 251058, moves: 75, rollout_switches: 1, rollout_triggers: 61}
    0xa51e001f: {score: 193440, moves: 60, rollout_switches: 1, rollout_triggers: 51}
  baseline:
    0xa51e0000: {score: 725934, moves: 205}
    0xa51e0001: {score: 352061, moves: 100}
    0xa51e0002: {score: 140409, moves: 45}
    0xa51e0003: {score: 165988, moves: 50}
    0xa51e0004: {score: 143769, moves: 45}
    0xa51e0005: {score: 231492, moves: 68}
    0xa51e0006: {score: 678843, moves: 190}
    0xa51e0007: {score: 121269, moves: 40}
    0xa51e0008: {score: 157760, moves: 50}
    0xa51e0009: {score: 503629, moves: 145}
    0xa51e000a: {score: 289778, moves: 85}
    0xa51e000b: {score: 242983, moves: 75}
    0xa51e000c: {score: 122602, moves: 40}
    0xa51e000d: {score: 234275, moves: 68}
    0xa51e000e: {score: 191702, moves: 60}
    0xa51e000f: {score: 215107, moves: 65}
    0xa51e0010: {score: 638861, moves: 180}
    0xa51e0011: {score: 541270, moves: 155}
    0xa51e0012: {score: 414605, moves: 120}
    0xa51e0013: {score: 231506, moves: 70}
    0xa51e0014: {score: 578740, moves: 161}
    0xa51e0015: {score: 177074, moves: 55}
    0xa51e0016: {score: 505631, moves: 145}
    0xa51e0017: {score: 120279, moves: 40}
    0xa51e0018: {score: 623272, moves: 175}
    0xa51e0019: {score: 271558, moves: 80}
    0xa51e001a: {score: 592235, moves: 166}
    0xa51e001b: {score: 346058, moves: 100}
    0xa51e001c: {score: 399587, moves: 115}
    0xa51e001d: {score: 231569, moves: 70}
    0xa51e001e: {score: 456075, moves: 130}
    0xa51e001f: {score: 211360, moves: 64}
