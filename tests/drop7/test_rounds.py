import hashlib
import json
import pickle
import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from drop7 import Games, IllegalMove, Rules, SettingError
from drop7.engine import step
from drop7.replaying import replay
from drop7.rounds import HiddenTapes, Round, RoundTapes, checksum
from drop7.tapes import SEEDED
from policies import FairSettings, RandomSettings
from tests.reference import engine, streams
from tests.samples import RULES, records

RANDOM = RandomSettings().build(RULES)
SHORT = {
    "format": "drop7-scripted-round-v1",
    "id": "short-1",
    "name": "Très court",
    "generatorSeedHex": "",
    "maximumMoves": 6,
    "discs": [1, 2, 3, 4, 5, 6],
    "latentRows": [[1, 2, 3, 4, 5, 6, 7]] * 3,
}


def made_up(seed, cap):
    """With no disc or row to spare."""
    rng = random.Random(seed)
    rows = [rng.choices(range(1, 8), k=7) for _ in range(-(-cap // 5) + 1)]
    return Round(id="x", name="x", max_moves=cap, discs=rng.choices(range(1, 8), k=cap), rows=rows)


def play(tapes, seeds, policy=RANDOM, rules=RULES):
    games, finished = Games(rules, tapes=tapes), {}
    games.start(seeds)
    while len(games):
        finished |= records(games.play(policy.choose(games.positions)))
    return finished


def reference_moves(round, columns):
    board, countdown, moves = engine.OPENING, 5, []
    hidden = "".join(map(str, round.rows[0])).rjust(49, "0")
    for disc, column in zip(round.discs, columns, strict=False):
        row = round.rows[sum(move.rose for move in moves) + 1]
        move, hidden = engine.play_hidden(board, hidden, disc, countdown, int(column), row)
        board, countdown = move.board, move.countdown
        moves.append(move)
    return moves


def test_the_first_gauntlet_has_the_published_values():
    round = Round.gauntlet(1)
    assert (round.id, round.name, round.max_moves) == ("gauntlet-01", "Gauntlet 01", 2000)
    assert (len(round.discs), len(round.rows)) == (2000, 420)
    assert round.discs[:10] == (2, 6, 5, 1, 7, 1, 2, 5, 5, 6)
    assert (round.rows[0], round.rows[-1]) == ((1, 4, 6, 1, 5, 7, 4), (4, 7, 5, 1, 1, 4, 4))


def test_a_long_tape_goes_on_in_blocks_of_one_generator():
    values = tuple(islice(map(streams.face, streams.mulberry32(2**32 - 1)), 2 * 4940))
    round = Round.from_seed(2**32 - 1, max_moves=4000)
    assert round.discs == values[:2000] + values[4940:6940]
    assert sum(round.rows, ()) == (values[2000:4940] + values[6940:])[: 801 * 7]


@pytest.mark.exact
@pytest.mark.parametrize("policy", [RandomSettings(), FairSettings(depth=1)], ids=str)
def test_rounds_play_as_in_the_reference_each_to_its_own_cap(policy):
    rounds = [made_up(seed, cap) for seed, cap in enumerate([1, 4, 5, 6, 20, *[300] * 15])]
    tapes = RoundTapes(rounds)
    games = play(tapes, range(len(rounds)), policy.build(RULES))
    assert [games[seed].moves for seed in range(4)] == [1, 4, 5, 6]
    for seed, game in games.items():
        moves = reference_moves(rounds[seed], game.columns)
        assert [move.over for move in moves] == [False] * (game.moves - 1) + [not game.censored]
        assert game.censored == (game.moves == rounds[seed].max_moves and not moves[-1].over)
        assert game.score == sum(move.points for move in moves)
        assert game.reveals == sum(move.reveals for move in moves)
        text = "|".join(
            f"{column}:{move.points}:{move.board}"
            for column, move in zip(game.columns, moves, strict=True)
        )
        expected = hashlib.sha256(text.encode()).hexdigest()[:16]
        assert checksum(seed, game.columns, RULES, tapes) == expected


def test_the_cap_of_the_rules_holds_if_it_is_lower():
    games = play(RoundTapes([made_up(1, 3), made_up(2, 50)]), [0, 1], rules=Rules(max_moves=7))
    assert [(game.moves, game.censored) for game in games.values()] == [(3, True), (7, True)]


def test_a_hidden_tape_is_the_round_of_its_seed():
    seeds = [0, 0x5EED0001, 2**32 - 1]
    hidden = play(HiddenTapes(), seeds)
    scripted = play(RoundTapes(map(Round.from_seed, seeds)), range(3))
    assert [hidden[seed] for seed in seeds] == [scripted[place] for place in range(3)]


@pytest.mark.parametrize("tapes", [HiddenTapes(), RoundTapes(made_up(n, 9 + n) for n in range(30))])
def test_a_game_is_the_same_whenever_it_joins_and_across_splitting_and_pickling(tapes):
    games, finished, waiting = Games(RULES, tapes), {}, list(range(30))
    while waiting or len(games):
        games.start(waiting[:1])
        games = pickle.loads(pickle.dumps(games.only(np.arange(len(games))[::-1])))
        waiting = waiting[1:]
        finished |= records(games.play(RANDOM.choose(games.positions)))
    assert finished == play(tapes, range(30))


def test_no_bit_of_a_position_depends_on_a_value_that_is_still_hidden():
    rounds = [
        Round(id="x", name="x", max_moves=12, discs=[7] * 12, rows=[[value] * 7] * 4)
        for value in range(1, 8)
    ]
    games = Games(RULES, RoundTapes(rounds))
    games.start(range(7))
    for column in [0, 2, 4, 6, 0, 2, 4, 6, 0, 2, 4]:  # nothing pops, over two rises
        games.play([column] * 7)
        assert len(games) == 7
        assert (games.positions.packed == games.positions.packed[0]).all()


def test_the_key_follows_what_is_played_and_not_what_it_is_called():
    first, second = made_up(1, 10), made_up(2, 10)
    changes = [{"max_moves": 9}, {"discs": second.discs}, {"rows": second.rows}]
    lists = [[first], [first, second], [second, first], *([replace(first, **c)] for c in changes)]
    keys = {tapes.key for tapes in (SEEDED, HiddenTapes(), *map(RoundTapes, lists))}
    assert len(keys) == len(lists) + 2
    assert RoundTapes([replace(first, id="y", name="y")]).key == RoundTapes([first]).key


def test_a_seed_with_no_round_is_refused_and_starts_nothing():
    games = Games(RULES, RoundTapes([made_up(1, 5)]))
    with pytest.raises(ValueError, match="seeds 0 to 0, not 1"):
        games.start([0, 1])
    assert len(games) == 0


@pytest.mark.parametrize("tapes", [SEEDED, HiddenTapes()], ids=lambda tapes: tapes.key)
def test_a_replay_gives_each_moves_draws_whatever_the_source(tapes):
    games = play(tapes, range(12))
    columns, scores = [game.columns for game in games.values()], np.zeros(12, int)
    for move in replay(list(games), columns, RULES, tapes):
        scores[move.games] += step(move.positions, move.columns, move.draws, RULES).points
    assert scores.tolist() == [game.score for game in games.values()]
    with pytest.raises(IllegalMove, match=f"move {games[3].moves + 1}: the game has already ended"):
        list(replay([3], [games[3].columns + "0"], RULES, tapes))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_is_read_in_any_encoding_and_written_back_the_same(tmp_path, encoding):
    text = json.dumps(SHORT | {"maximumMoves": 6.0, "extra": 1}, ensure_ascii=False, indent=1)
    (tmp_path / "in.json").write_text(text, encoding, newline="\r\n")
    Round.read(tmp_path / "in.json").write(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == SHORT


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        (None, "cannot be read"),
        (b"", "is not valid JSON: line 1"),
        (b'{"name": "\xe9"}', "is not UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        (b"[]", "is not a scripted round"),
        (b'{"format": "drop7-scripted-round-v1", "id": "a"}', "has no name, generatorSeedHex"),
        ({"format": "drop7-scripted-round-v2"}, "is not a scripted round"),
        ({"id": "-a"}, "id must be"),
        ({"id": "a\n"}, "id must be"),
        ({"name": ""}, "name must be"),
        ({"generatorSeedHex": 5}, "generatorSeedHex must be text"),
        ({"maximumMoves": 0}, "maximumMoves must be a whole number"),
        ({"maximumMoves": 7}, "discs has 6 entries, and maximumMoves needs 7"),
        ({"discs": "123456"}, "discs must be a list"),
        ({"discs": [1, 2, 8, 4, 5, 6]}, r"discs\[2\] must be a whole number from 1 to 7, not 8"),
        ({"discs": [True] * 6}, r"discs\[0\] must be"),
        ({"discs": [1.5] * 6}, r"discs\[0\] must be"),
        ({"latentRows": [[1] * 7] * 2}, "latentRows has 2 entries, and maximumMoves needs 3"),
        ({"latentRows": [[1] * 7, [1] * 8, [1] * 7]}, r"latentRows\[1\] must have 7 values"),
        ({"latentRows": [[1] * 6 + [0]] * 3}, r"latentRows\[0\]\[6\] must be"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_fault(tmp_path, contents, problem):
    file = tmp_path / "round.json"
    if contents is not None:
        file.write_bytes(
            json.dumps(SHORT | contents).encode() if isinstance(contents, dict) else contents
        )
    with pytest.raises(SettingError, match=rf"round\.json: .*{problem}"):
        Round.read(file)
