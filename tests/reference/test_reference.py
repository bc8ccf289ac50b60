"""The oracle against those check values that pure Python reaches in a few seconds."""

from functools import partial
from itertools import islice

import pytest

from tests.reference import check_values as check
from tests.reference import engine, rollout, streams
from tests.reference.engine import board
from tests.reference.leaf import features, leaf, multiply_add
from tests.reference.search import Search


def digits(values):
    return "".join(map(str, values))


def centre(board, disc, countdown):
    return engine.centre_first(engine.legal_columns(board))[0]


def test_mix32_gives_the_check_values():
    assert {x: streams.mix32(x) for x in check.MIX32} == check.MIX32


@pytest.mark.parametrize("case", check.STREAMS)
def test_a_seed_fixes_the_discs_and_reveals(case):
    assert digits(streams.game_disc(case.seed, move) for move in range(1, 21)) == case.discs
    for move, (start, values) in case.reveals.items():
        assert streams.reveal_start(case.seed, move) == start
        assert digits(islice(streams.game_reveals(case.seed, move), 8)) == values


@pytest.mark.parametrize("case", check.CHECK_MOVES, ids=lambda case: case.shows)
def test_a_check_move_gives_its_board_and_points(case):
    reveals = streams.game_reveals(check.CHECK_MOVE_SEED, case.number)
    move = engine.play(case.board, case.disc, case.countdown, case.column, reveals)
    assert (move.board, move.points, move.over) == (case.after, case.points, case.over)


def test_a_full_column_is_refused():
    with pytest.raises(ValueError, match="column 0 is not legal"):
        engine.play("8000000" * 7, 1, 5, 0, iter([]))


def test_a_hidden_value_falls_and_rises_with_its_disc():
    # The 3s pop, cracking the solid disc (hiding 6) and revealing the cracked one (5).
    before, hidden = board("8000000/3900000"), board("6000000/0500000")
    move, hidden = engine.play_hidden(before, hidden, 3, 1, 2, "1234567")
    assert (move.board, hidden) == (board("9500000/8888888"), board("6000000/1234567"))


def test_a_rising_row_has_its_values_before_the_cascade():
    # The rise makes the column 3 high: the 3 pops and cracks the new disc. The 4 falls onto it,
    # into a row of four, and pops in turn to reveal the 5.
    move, hidden = engine.play_hidden(board("4000000/3677000"), board(""), 6, 1, 6, "5432167")
    assert (move.board, hidden) == (board("0677006/5888888"), board("0432167"))


@pytest.mark.parametrize("case", check.CENTRE_COHORTS)
def test_centre_first_games_reach_the_known_totals(case):
    games = [engine.play_game(case.first_seed + i, centre) for i in range(case.games)]
    assert sum(game.score for game in games) == case.score
    assert sum(game.moves for game in games) == case.moves


def test_a_game_is_censored_only_if_the_cap_stops_it():
    seed, _, _, moves = check.CENTRE_COHORTS[0]
    assert engine.play_game(seed, centre, max_moves=moves - 1).censored
    assert not engine.play_game(seed, centre, max_moves=moves).censored


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("name", check.POSITIONS)
def test_the_leaf_gives_the_known_features_and_value(name, fused):
    position = check.POSITIONS[name]
    assert features(*position, fused) == pytest.approx(check.FEATURES[name], abs=5e-8)
    assert leaf(*position, fused) == pytest.approx(check.LEAVES[name], abs=5e-7)


def test_a_fused_multiply_add_rounds_once():
    assert multiply_add(0.1, 10, -1, fused=False) == 0
    assert multiply_add(0.1, 10, -1, fused=True) == 2**-54


@pytest.mark.parametrize("case", check.X_DRAWS)
def test_a_search_node_has_the_known_key_and_draws(case):
    cells, disc, countdown = check.POSITIONS["X"]
    key = streams.node_key(engine.canonical(cells), disc, countdown, 2)

    def drawn(tag, event):
        return digits(streams.draw(key, tag, event, i, case.strata) for i in range(case.strata))

    assert key == check.X_NODE_KEY
    assert drawn(streams.SEARCH_DISC_TAG, 1) == case.next_disc
    assert drawn(streams.SEARCH_REVEAL_TAG, 1) == case.first_reveal
    assert drawn(streams.SEARCH_REVEAL_TAG, 2) == case.second_reveal


@pytest.mark.parametrize("case", [case for case in check.ROOT_VALUES if case.depth <= 2])
def test_the_search_gives_the_known_root_values(case):
    values, column = Search(case.depth, case.strata).decide(*check.POSITIONS[case.position])
    assert values == pytest.approx(dict(enumerate(case.values)), abs=6e-5)
    assert column == case.column


def test_fair_d1_plays_the_known_game():
    case = check.FAIR_GAMES[0]
    game = engine.play_game(case.seed, Search(case.depth, case.strata).choose)
    assert (game.score, game.moves) == (case.score, case.moves)
    assert game.columns[:20] == case.first_columns


@pytest.mark.parametrize("case", [check.VETO_GAME, check.PI_GAME], ids=["veto", "pi"])
def test_a_rollout_games_columns_replay_to_its_result(case):
    columns = map(int, case["columns"])
    game = engine.play_game(case["seed"], lambda *_: next(columns))._asdict()
    known = game.keys() & case.keys()
    assert {key: game[key] for key in known} == {key: case[key] for key in known}


@pytest.mark.parametrize(
    ("case", "tags", "tapes"),
    [(check.VETO_DECISION, rollout.VETO_TAGS, 7), (check.PI_OPENING, rollout.PI_TAGS, 15)],
    ids=["veto", "pi"],
)
def test_a_panel_has_the_known_key_and_tapes(case, tags, tapes):
    key = streams.panel_key(*case["position"], tags.panel)
    assert streams.position_hash(*case["position"]) == case["position_hash"]
    assert key == case["panel_key"]
    for tag, events in [(tags.reveal, case["reveal_events"]), (tags.disc, case["disc_events"])]:
        for event, values in events.items():
            assert digits(streams.draw(key, tag, event, k, tapes) for k in range(tapes)) == values


def test_a_rollout_stops_at_the_fatal_move_and_counts_it():
    case = check.CHECK_MOVES[-1]
    rollouts = rollout.Rollouts(centre, 2, 25, rollout.VETO_TAGS)
    death = rollout.Outcome(-1e6, points=0, moves=1, clears=0, reveals=0, alive=False)
    assert rollouts.outcomes(case.board, case.disc, case.countdown, case.column) == [death] * 2


def test_ties_are_canonical_for_best_mean_and_real_for_the_veto():
    position = board("8000000"), 7, 5  # not canonical; nothing pops, so the tail decides

    def tail(after, disc, countdown):
        return float(after[44] == "7" or after[46] == "7")

    def base(*_):
        return dict.fromkeys(range(7), 0.0), 3

    rollouts = rollout.Rollouts(centre, 3, 1, rollout.VETO_TAGS, tail)
    veto = partial(rollout.veto, *position, base, rollouts)
    assert rollout.best_mean(*position, rollouts).column == 4
    assert veto(min_height=2).column == 3
    assert veto(min_height=1).column == 2
    assert +veto(min_height=1).counters == {
        "triggers": 1,
        "challengers": 6,
        "failed_return": 4,
        "passing": 2,
        "switches": 1,
        "moves": 21,
    }
