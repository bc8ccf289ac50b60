import io
import re

import pytest

from tests.reference import engine

SEED = 0xA51D0001


def centre(board, *_):
    return engine.centre_first(engine.legal_columns(board))[0]


def leftmost(board, *_):
    return engine.legal_columns(board)[0]


@pytest.fixture
def play(command, monkeypatch):
    def played(typed, *words):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return command("play", f"seed={SEED}", "hints=centre", "rival=centre", *words)

    return played


def test_a_piped_game_and_the_rivals_score_as_the_reference_does(play):
    yours, theirs = engine.play_game(SEED, leftmost), engine.play_game(SEED, centre)
    done = play("\n".join(yours.columns))
    assert done.status == 0
    assert f"Game over. You scored {yours.score:,} in {yours.moves} moves." in done.out
    assert f"centre scored {theirs.score:,} in {theirs.moves} moves." in done.out
    winner = "You win" if yours.score > theirs.score else "centre wins"
    assert f"{winner} by {abs(yours.score - theirs.score):,}." in done.out


def test_following_every_hint_ties_with_the_policy_that_gave_them(play):
    words = "hints=fair", "hints.depth=1", "rival=fair", "rival.depth=1", "rules.max_moves=12"
    done = play("a " * 12, *words, "--coach")
    hinted = "".join(re.findall(r"Hint from fair D1: column (\d)", done.out))
    assert (len(hinted), f"seed=0xa51d0001: {hinted}\n" in done.out) == (12, True)
    assert "The move cap is reached" in done.out
    assert "It is a tie." in done.out


def test_a_hint_or_a_slip_costs_no_move(play):
    done = play("h\n7\n-1\n\x1b[2J\n\n2, 4\nq\n5\n", "rival=none")
    assert "Hint from centre: column 3" in done.out
    assert (done.out.count("is not a move"), "\x1b" in done.out) == (3, False)
    assert done.out.endswith("Your columns on seed=0xa51d0001: 24\n")


def test_a_full_column_is_refused(play):
    game = engine.play_game(SEED, leftmost)
    moves = next(at for at, column in enumerate(game.columns) if column != "0")
    done = play("0" * (moves + 1), "rival=none")
    assert "Column 0 is full." in done.out
    assert f"seed=0xa51d0001: {'0' * moves}\n" in done.out


def test_a_game_that_stops_early_meets_the_rivals_score_at_the_same_move(play):
    theirs = engine.play_game(SEED, centre, max_moves=6)
    assert f"After your 6 moves it had {theirs.score:,}." in play("012456").out


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("seed=0x7d000001", "protected"),
        ("seed=0xd7000000", "final"),
        ("seed=0x100000000", "seed: must be"),
        ("rival=champoin", "rival: there is no policy"),
        ("hints.depth=2", "hints.depth: is not a setting"),
        ("hint=fair", "did you mean hints?"),
    ],
)
def test_bad_settings_are_refused_before_the_game(play, word, cause):
    done = play("3", word)
    assert (done.status, done.out, cause in done.err) == (2, "", True)
