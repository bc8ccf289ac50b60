"""What the browser game rests on: the policies that a page may choose among, and its games.

The command line settles the first, and a request adds nothing to it. A page keeps only the seed
and the columns of its game, from which the server rebuilds it.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from drop7.errors import SettingError, check_whole
from drop7.rules import SIZE, Rules
from drop7.waves.game import Game
from experiments.config.catalogue import names
from experiments.config.load import load_job
from experiments.config.schema import Luck, seed_text
from experiments.config.values import read_value
from experiments.seeds import refuse_reserved
from experiments.storage.fingerprint import user_code_parts
from experiments.viewer.choices import PolicySpec, load_policies
from policies import MctsSettings, RaceSettings, RolloutSettings, SwitchSettings

MAX_MOVES = 2_000  # of a game
SEARCH_RANGES = {"iterations": (7, 2_000), "playouts": (1, 16), "exploration": (0, 10)}
_KEPT_GAMES = 64
# The network values a position for a strong player, and a weaker one makes less of the same luck.
# This share leaves about the least variance for fair D1 and D2.
LUCK_WEIGHT = 0.4


@dataclass(frozen=True)
class Session:
    """The policies and rules of one server.

    Attributes:
        menu: The policies that a page may ask for hints, by name.
        hints: The name of the one that a page starts with.
        rival: Plays the same tape when a game has ended, if there is one.
        judge: Finds the costliest moves.
        luck: How a score is adjusted for luck.
    """

    menu: dict[str, PolicySpec]
    hints: str
    rival: PolicySpec | None
    judge: PolicySpec
    luck: Luck

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self.judge.rules


def load_session(hints: PolicySpec, rival: PolicySpec | None, judging: list[str]) -> Session:
    """Return the session for the command line's policies, or raise `SettingError`.

    Args:
        hints: The policy that gives hints at first. Its rules are the game's.
        rival: The rival, if there is one.
        judging: The overrides of the judge, such as "judge=fair".
    """
    check_whole("rules.max_moves", hints.rules.max_moves, 1, MAX_MOVES)
    judge = _exhaustive(_load("judge", ["judge=champion_fast", *judging], hints.rules))
    if not judge.settings.values_columns:
        raise SettingError("judge", f"{judge.label} gives no values for the columns; try learned")
    menu, chosen = dict(_shipped(hints.rules)), {}
    for role, spec in {"hints": hints, "rival": rival}.items():
        if spec:
            with_search(spec, search_settings(spec), f"{role}.")
            same = (name for name, each in menu.items() if each == spec)
            chosen[role] = next(same, f"{spec.label} (as given for {role})")
            menu[chosen[role]] = spec
    weights = [f"luck.{source}={LUCK_WEIGHT}" for source in ("discs", "reveals")]
    luck = load_job(None, weights).common.luck
    return Session(menu, chosen["hints"], rival, judge, luck)


def search_settings(spec: PolicySpec) -> dict[str, float]:
    """Return the settings of a tree search that a page may change. Other policies have none."""
    is_search = isinstance(spec.settings, MctsSettings)
    return {name: getattr(spec.settings, name) for name in SEARCH_RANGES if is_search}


def with_search(spec: PolicySpec, given: Mapping[str, Any], prefix: str = "") -> PolicySpec:
    """Return `spec` with the `given` settings of its tree search, which must be within limits."""
    changes: dict[str, Any] = {}
    for name, value in given.items():
        if name not in search_settings(spec):
            raise SettingError(name, f"is not a setting that a page can give {spec.label}")
        low, high = SEARCH_RANGES[name]
        changes[name] = read_value(float if name == "exploration" else int, value, name)
        if not low <= changes[name] <= high:
            raise SettingError(prefix + name, f"must be from {low} to {high:,} in the browser")
    return spec._replace(settings=replace(spec.settings, **changes)) if changes else spec


def _load(role: str, overrides: list[str], rules: Rules) -> PolicySpec:
    settings = {"baseline": None, "rules": rules}
    return load_policies(None, overrides, {role: "candidate"}, settings)["candidate"]


def _shipped(rules: Rules) -> Iterator[tuple[str, PolicySpec]]:
    """Yield the shipped policies that are complete as they are, and run no one else's code."""
    for name in names("policy"):
        with suppress(SettingError):  # it needs a file or a program
            spec = _load("hints", [f"hints={name}"], rules)
            if not user_code_parts(spec.settings):
                yield name, spec


def _exhaustive(judge: PolicySpec) -> PolicySpec:
    """Make a rollout policy try every column on every tape, so that a bad one has a value too."""
    if not isinstance(judge.settings, RolloutSettings):
        return judge
    settings = replace(
        judge.settings,
        base=None,
        trigger=0,
        candidates=SIZE,
        shortlist=None,
        band=None,
        race=RaceSettings(),
        switch=SwitchSettings(rule="mean"),
        stages=[],
    )
    return judge._replace(settings=settings, base=None)


class GameCache:
    """Replays games. It keeps the latest few, so that one more move costs only that move.

    Args:
        rules: The rules of every game.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._latest: dict[tuple[int, str], Game] = {}

    def replayed(self, seed: int, columns: str) -> Game:
        """Return a new `Game` after these `columns`, a digit a move, or raise `SettingError`."""
        refuse_reserved(seed)
        if len(columns) > self._rules.max_moves:
            raise SettingError("moves", f"a game has at most {self._rules.max_moves:,}")
        if not re.fullmatch("[0-6]*", columns):
            raise SettingError("moves", "must be columns, each a digit from 0 to 6")
        known = self._latest.get((seed, columns)) or self._latest.get((seed, columns[:-1]))
        game = _copy(known) if known else Game(seed, self._rules)
        for column in map(int, columns[len(game.moves) :]):
            number = len(game.moves) + 1
            if game.ended:
                raise SettingError("moves", f"the game is over before move {number}")
            if column not in game.position.legal_columns:
                raise SettingError("moves", f"column {column} is full at move {number}")
            game.play(column)
        self.keep(game)
        return game

    def keep(self, game: Game) -> None:
        """Remember `game` as it is now."""
        self._latest[game.seed, columns_of(game)] = _copy(game)
        if len(self._latest) > _KEPT_GAMES:
            del self._latest[next(iter(self._latest))]


def columns_of(game: Game) -> str:
    """Return the columns played so far, a digit a move."""
    return "".join(str(move.column) for move in game.moves)


def game_data(game: Game) -> dict[str, Any]:
    """Return what the page shows of `game`: where it stands, and the frames of its last move."""
    last = game.moves[-1] if game.moves else None
    data = {
        "seed": seed_text(game.seed),
        "moves": columns_of(game),
        "score": game.score,
        "ended": game.ended,
        "lost": game.lost,
        "last": last and {"disc": last.position.disc, "column": last.column, "frames": last.frames},
    }
    if game.ended:
        return data | {"board": game.moves[-1].board, "legal": []}
    return data | vars(game.position) | {"legal": game.position.legal_columns}


def _copy(game: Game) -> Game:
    twin = copy(game)
    twin.moves = list(game.moves)
    return twin
