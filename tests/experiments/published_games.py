"""Per-game figures published by keshavsaharia/drop7-bench, as (candidate, baseline) columns.

Where only pooled clears and reveals were published, they are spread over the games at that rate.
The four rollout_pi games were recomputed from its method; their means are the published ones.
"""

import numpy as np


def arm(score, moves=None, **columns):
    """Columns for `summarise`, with zeros for whatever a test does not care about."""
    given = {"score": score, "moves": np.ones(len(score), int) if moves is None else moves}
    unused = ("censored", "clears", "reveals", "max_chain", "seconds")
    zeros = dict.fromkeys(unused, np.zeros(len(score), int))
    return zeros | {name: np.asarray(values) for name, values in (given | columns).items()}


def _at_rates(score, moves, clears, reveals, **columns):
    moves = np.array(moves)
    return arm(score, moves, clears=clears * moves, reveals=reveals * moves, **columns)


# fmt: off
VETO_RETEST = (
    _at_rates(
        [
            526591, 214699, 176644, 465734, 143420, 194094, 232549, 120820, 290483, 284553, 289778,
            250529, 395863, 289088, 191094, 122011, 514425, 799183, 120299, 173147, 396440, 177074,
            524179, 120286, 418881, 229632, 355766, 346058, 329559, 231569, 251058, 193440,
        ],
        [
            150, 65, 55, 135, 45, 60, 70, 40, 85, 85, 85, 75, 115, 81, 60, 40, 145, 225, 39, 53,
            115, 55, 150, 40, 120, 70, 105, 100, 95, 70, 75, 60,
        ],
        1.9515, 1.0749, rollout_triggers=[2137], rollout_switches=[68],
    ),
    _at_rates(
        [
            725934, 352061, 140409, 165988, 143769, 231492, 678843, 121269, 157760, 503629, 289778,
            242983, 122602, 234275, 191702, 215107, 638861, 541270, 414605, 231506, 578740, 177074,
            505631, 120279, 623272, 271558, 592235, 346058, 399587, 231569, 456075, 211360,
        ],
        [
            205, 100, 45, 50, 45, 68, 190, 40, 50, 145, 85, 75, 40, 68, 60, 65, 180, 155, 120, 70,
            161, 55, 145, 40, 175, 80, 166, 100, 115, 70, 130, 64,
        ],
        2.0200, 1.1308,
    ),
)
VETO_PILOT = (
    arm([404047], [250], clears=[569], reveals=[329]),
    arm([159616], [105], clears=[207], reveals=[115]),
)
# Clears and reveals are known for the pilot's game only, so its rates stand in for all four.
VETO_EXTENSION = (
    _at_rates([404047, 153925, 59004, 81662], [250, 100, 45, 60], 569 / 250, 329 / 250),
    _at_rates([159616, 109264, 59004, 100147], [105, 70, 45, 70], 207 / 105, 115 / 105),
)
ROLLOUT_PI = (
    arm([104011, 246141, 158103, 141711], [35, 75, 45, 45], reveals=[16, 67, 29, 27]),
    arm([103426, 227799, 156094, 120318], [35, 70, 50, 40], reveals=[22, 68, 48, 30]),
)
# fmt: on
