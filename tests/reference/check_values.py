"""Expected values, as plain data. Boards are 49 digits; columns are those of the real board.

Figures are from keshavsaharia/drop7-bench or from a separate implementation of its definitions.
"""

from collections import namedtuple

from tests.reference.engine import board

Position = namedtuple("Position", "board disc countdown")

# Reveals are those of CHECK_MOVE_SEED at move `number`; the level bonus is 17,000.
CHECK_MOVE_SEED = 0x3DED0000
CheckMove = namedtuple("CheckMove", "shows board disc countdown column number after points over")
# fmt: off
CHECK_MOVES = [
    CheckMove("a crack", board("7700000/8888888"), 1, 3, 3, 3, board("7700000/8889888"), 7, False),
    CheckMove("three pops", board("0303000/0888000"), 3, 4, 2, 1, board("0999000"), 21, False),
    CheckMove("two hits reveal", board("0030000/0380000"), 3, 4, 3, 1,
              board("0030000/0070000"), 14, False),
    CheckMove("a rise", board("0500000/7764106/8889889/8888888"), 1, 1, 5, 10,
              board("0500110/9995886/8888888/8888888"), 17_201, False),
    CheckMove("a long chain", board("0500000/0400000/0700050/0744459/9388988/8888888"), 6, 1, 0, 20,
              board("6000006/6419209/8988898/8888888"), 20_277, False),
    CheckMove("a clear, then a rise", board(""), 1, 1, 3, 5, board("8888888"), 87_007, False),
    CheckMove("a blocked rise", board("0001220/0301992/3229888/3198888/1888888/8888888/8888888"),
              3, 1, 2, 145,
              board("0001220/0331992/3229888/3198888/1888888/8888888/8888888"), 0, True),
]

MIX32 = {0: 0, 1: 0x688990C0, 0xFFFFFFFF: 0x6768824A}

# `discs` is moves 1 to 20; `reveals` is {move: (generator's start, first eight values)}.
Stream = namedtuple("Stream", "seed discs reveals")
STREAMS = [
    Stream(0x00000000, "51133115424463324157",
           {1: (0x14C48586, "74145312"), 100: (0x7F5F16BF, "13534443")}),
    Stream(0x3DED0000, "77141616514567745456",
           {1: (0xE638EBF3, "75674342"), 100: (0xD36159B9, "46627531")}),
    Stream(0xA51D1000, "56255672451246323576",
           {1: (0x33C71B63, "25447242"), 100: (0x203B083D, "54634777")}),
    Stream(0xFFFFFFFF, "62514567516316453452",
           {1: (0x4F5D52A1, "26772133"), 100: (0x74B98A9F, "56527346")}),
]

# Totals of the centre-first policy over consecutive seeds.
Cohort = namedtuple("Cohort", "first_seed games score moves")
CENTRE_COHORTS = [Cohort(0xA51D0000, 1, 17_035, 10), Cohort(0xA51D0000, 64, 3_662_898, 1_385)]

# X alone is not canonical. Its leaf and features are those of the board as written.
POSITIONS = {
    "A": Position(board("8888888"), 4, 5),
    "B": Position(board("0000900/3588488"), 6, 3),
    "C": Position(board("6107166/8868988/8888888/8888888"), 3, 5),
    "X": Position(board("0061400/0011700/2773100/2221139/8989888"), 4, 2),
}
LEAVES = {"A": -4057.5, "B": -548.870833, "C": -23504.1, "X": -13626.5525}  # six decimals
FEATURES = {  # seven decimals
    "A": (7, 7, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8.3, 0, 0, 1.4, 0),
    "B": (7, 11, 4, 1, 3, 0, 1.125, 0.25, 0.5, 0.4703125, 0, 0, 0, 7.53, 0, 0, 4.6666667, 0),
    "C": (7, 194, 19, 1, 7, 0, 2.75, 0.625, 0.125, 1.4625, 0, 0, 1.375, 104.68, 8, 0, 82.2, 0),
    "X": (7, 203, 5, 3, 17, 1, 4.328125, 1.609375, 1.5625, 0.35, 3.75, 0.4375, 9.1875, 12.492,
          19, 1, 222.5, 2),
}

# At X made canonical with two drops to search; one digit for each scenario.
X_NODE_KEY = 0xBC2E64A4
Draws = namedtuple("Draws", "strata next_disc first_reveal second_reveal")
X_DRAWS = [Draws(5, "12457", "35713", "46722"), Draws(7, "5671234", "7123456", "6712345")]

Root = namedtuple("Root", "position depth strata column values")  # values to four decimals
ROOT_VALUES = [
    Root("X", 1, 5, 6, (-21847.0525, -21847.0525, -22122.0525, -29383.0525, -28772.115,
                        -21082.9032, -19097.365)),
    Root("X", 2, 5, 6, (-8816.5134, -8816.5134, -10647.2006, -17713.1903, -8315.8334, -7229.914,
                        -4888.0195)),
    Root("X", 2, 7, 6, (-9328.5088, -9328.5088, -10459.3864, -17989.253, -7156.575, -7876.7386,
                        -5668.9379)),
    Root("A", 3, 5, 3, (-791.2326, -906.8204, -791.0672, -747.3291, -791.0672, -906.8204,
                        -791.2326)),
    Root("B", 3, 5, 1, (14251.6062, 16008.3234, 15488.4961, 15023.2572, 15915.6509, 14858.307,
                        15066.729)),
    Root("C", 3, 5, 6, (-21506.2654, -26583.396, -23511.6706, -25931.9615, -26695.1648,
                        -21331.2977, -20260.2912)),
    Root("B", 4, 5, 4, (15988.3593, 17315.5934, 17048.2978, 17099.6504, 18121.7136, 16714.7059,
                        16937.884)),
]

FairGame = namedtuple("FairGame", "seed depth strata level_bonus score moves first_columns")
FAIR_GAMES = [
    FairGame(0x3DED0000, 1, 5, 17_000, 120_591, 40, "32646016652222503336"),
    FairGame(0x3DED0000, 2, 5, 17_000, 503_989, 145, "10334266150311145110"),
    FairGame(0x3DED0000, 3, 5, 17_000, 211_462, 65, "10335452366255551121"),
    FairGame(0xA52E130E, 3, 7, 17_000, 121_566, 40, "25643165055353225511"),
    FairGame(0x3DED0000, 4, 5, 7_000, 159_616, 105, "20515465136115555152"),
    FairGame(0xA51E0007, 4, 5, 17_000, 121_269, 40, "11216516641122512212"),
    FairGame(0xA51D100B, 4, 7, 17_000, 141_619, 45, "10224055535013454063"),
]

# The veto: base D4, continuation D2, 7 tapes, horizon 25, band and bonus 17,000, plain arithmetic.
# A challenger's figures are its own minus the incumbent's, but `value_loss` is the reverse.
Challenger = namedtuple("Challenger", "mean deviation survivors clears value_loss")
VETO_DECISION = {
    "seed": 0xA51E3F30,
    "columns_before": "2311441616",
    "position": Position(board("0006000/0571097/9998988/8888888"), 3, 5),
    "position_hash": 0x129C93309E9955AF,
    "panel_key": 0xE939DBA8,
    "reveal_events": {1: "3456712", 2: "6712345"},  # one digit for each tape
    "disc_events": {1: "2345671"},
    "column": 6,  # the base's, which stands
    "challengers": {
        3: Challenger(-2533.552932, 15552.24392, 0, 0.142857, 2876.177971),
        2: Challenger(-10079.0876, 16510.01381, 0, -1.285714, 1886.157263),
        4: Challenger(-10052.60467, 19091.53756, 0, -2.857143, 838.7215192),
        1: Challenger(30.43381138, 15512.89368, 0, 1.428571, 1844.725844),
        5: Challenger(-20718.82324, 25069.18215, 0, -3.571429, 1259.278002),
        0: Challenger(-170077.3075, 367508.902, -1, -9.285714, 1994.151852),
    },
}
VETO_GAME = {
    "seed": 0xA51E0007,
    "score": 120_820,
    "moves": 40,
    "clears": 51,
    "reveals": 20,
    "columns": "1121651664112251221215424012230321420032",
    "switches": {30: (0, 3), 34: (0, 1)},  # move, from 1: (the base's column, the one played)
    "counters": {
        "triggers": 27, "challengers": 140, "switches": 2, "moves": 17_477, "searches": 16_308,
        "failed_survival": 26, "failed_clears": 96, "failed_return": 138, "failed_band": 10,
    },
}
# Exact to the bit: the veto's rollouts cut to horizon 6, after eight moves of fair D2.
SHORT_ROLLOUT = {
    "seed": 0xA51E3F20,
    "moves_before": 8,
    "horizon": 6,
    "column": 0,
    "mean_return": -963.17124999999908,
    "survivors": 7,
    "mean_clears": 3.1428571428571423,
}

# Rollout policy iteration: best mean, continuation D1, 15 tapes, horizon 50, bonus 17,000.
PI_OPENING = {
    "seed": 0x3D600000,
    "position": Position(board("8888888"), 4, 5),
    "position_hash": 0x7FDBEF726EADFCCA,
    "panel_key": 0x6A3A517C,
    "reveal_events": {},
    "disc_events": {1: "711223344555667"},
    "means": {  # four decimals
        "fused": (-407458.3038, -671561.7883, -472071.8740, -678251.0565, -594801.7453,
                  -605439.9087, -472659.1279),
        "plain": (-407497.5705, -671561.7883, -472074.8073, -678251.0565, -594926.9453,
                  -605439.9087, -472698.3945),
    },
}
PI_GAME = {  # in either arithmetic
    "seed": 0x3D600000,
    "score": 104_011,
    "moves": 35,
    "columns": "01605244445135203420543321251313263",
}
# fmt: on
