"""Wraps a user's function or class as a policy or an evaluator, and checks every answer."""

import inspect
import re
import reprlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from drop7.errors import SettingError, check_finite
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import Evaluator
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.user.importing import describe_error, import_snapshot
from policies.user.snapshot import Snapshot

_COUNTER = re.compile(r"[a-z][a-z0-9_]*")


class UserCodeError(RuntimeError):
    """Raised when a user's code raises, or gives an answer that cannot be used."""


def find_target(snapshot: Snapshot, name: str) -> Callable[..., Any]:
    """Import a `snapshot`, and return its function or class of this `name`."""
    with reported_as(partial(SettingError, "target")):
        module = import_snapshot(snapshot)
    found = {key: each for key, each in vars(module).items() if callable(each)}
    if name not in found:
        own = [key for key in found if getattr(found[key], "__module__", "") == module.__name__]
        near = get_close_matches(name, own, n=1)
        hint = f"did you mean {near[0]}?" if near else f"it has: {', '.join(own) or 'none'}"
        raise SettingError(
            "target", f"{snapshot.module}.py has no function or class {name}; {hint}"
        )
    return found[name]


class Adapter:
    """Binds a `target` function, or builds a `target` class, with the user's `args`.

    Attributes:
        base: What a class must be a subclass of.
        takes: What a function is called with, in order.
        offers: Keywords that a function is given in each call too, if it has such parameters.
    """

    base: type = object
    takes: tuple[str, ...] = ("one position",)
    offers: tuple[str, ...] = ()

    def __init__(self, target: Callable[..., Any], args: dict[str, Any], rules: Rules) -> None:
        self._is_class = isinstance(target, type)
        self._label, self._source = _describe(target)
        self._wanted: list[str] = []
        if isinstance(target, type) and not issubclass(target, self.base):
            problem = f"must be a function, or a subclass of policies.{self.base.__name__}"
            raise SettingError("target", f"{self._label} {problem}")
        keywords = self._keywords(target, args, rules)
        with reported_as(partial(SettingError, "target"), self._source):
            self._inner: Any = target(**keywords) if self._is_class else partial(target, **keywords)

    def _keywords(
        self, target: Callable[..., Any], args: dict[str, Any], rules: Rules
    ) -> dict[str, Any]:
        try:
            signature = inspect.signature(target)
        except ValueError:  # compiled code may not tell
            return args
        keywords = args | ({"rules": rules} if "rules" in signature.parameters else {})
        self._wanted = [name for name in self.offers if name in signature.parameters.keys() - args]
        takes = () if self._is_class else self.takes
        try:
            signature.bind(*takes, **keywords, **dict.fromkeys(self._wanted))
        except TypeError as error:
            unknown = [name for name in args if name not in signature.parameters]
            near = get_close_matches(unknown[0], signature.parameters, n=1) if unknown else []
            hint = f"; did you mean args.{near[0]}?" if near else ""
            call = f"{', '.join(takes)} and these args" if takes else "these args"
            problem = f"{self._label} cannot be called with {call}: {error}{hint}"
            raise SettingError("args", problem) from None
        return keywords

    def _wrong(self, answer: object, wanted: str) -> UserCodeError:
        return UserCodeError(f"{self._label} returned {reprlib.repr(answer)}, not {wanted}")


class UserPolicy(Adapter, Policy):
    """Plays a user's `Policy` class, or their function of one `Position`.

    The function returns a column, or a value for each of the 7 columns. The best is then played.
    """

    base = Policy

    def __init__(self, target: Callable[..., Any], args: dict[str, Any], rules: Rules) -> None:
        super().__init__(target, args, rules)
        self.counters = self._inner.counters if self._is_class else ()
        is_listed = isinstance(self.counters, tuple | list)
        if not (is_listed and all(_COUNTER.fullmatch(str(name)) for name in self.counters)):
            problem = "must be a tuple of names in a-z, 0-9 and _, to head columns of games.csv"
            raise SettingError("target", f"the counters of {self._label} {problem}")

    def choose(self, positions: Positions) -> np.ndarray:
        if not len(positions):
            return np.empty(0, np.int8)
        if not self._is_class:
            return self._ask_function(positions)[0]
        with reported_as(UserCodeError, self._source):
            answer = self._inner.choose(copy_of(positions))
        return self._columns(answer, positions)

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        if not (reasons or self.counters):
            return Decision(self.choose(positions))
        if not self._is_class:
            columns, values = self._ask_function(positions)
            return Decision(columns, reasons={} if np.isnan(values).all() else {"values": values})
        with reported_as(UserCodeError, self._source):
            decision = self._inner.decide(copy_of(positions), reasons=reasons)
            columns, given = decision.columns, dict(decision.reasons)
            counts = {name: np.asarray(decision.counters[name]) for name in self.counters}
        for name, count in counts.items():
            if count.shape != (len(positions),) or count.dtype.kind not in "biu":
                raise self._wrong(count, f"a whole number of {name} for each position")
            counts[name] = count.astype(np.int64)
        if "values" in given:
            given["values"] = self._value_table(given["values"], positions)
        return Decision(self._columns(columns, positions), counts, given)

    def _ask_function(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """Return the function's columns, and its values: NaN where it gave only a column."""
        seen = (positions.discs.tolist(), positions.countdowns.tolist())
        with reported_as(UserCodeError, self._source):
            answers = [self._inner(each) for each in map(Position, _texts(positions), *seen)]
        values = np.full((len(answers), SIZE), np.nan)
        for row, answer in enumerate(answers):
            listed = answer.tolist() if isinstance(answer, np.ndarray) else answer
            if isinstance(listed, list | tuple) and len(listed) == SIZE:
                position = positions[row]
                legal = [column for column in CENTRE_FIRST if column in position.legal_columns]
                for column in legal:
                    if type(value := listed[column]) is bool or not _is_finite(value):
                        raise self._wrong(value, f"a finite value of column {column} of {position}")
                    values[row, column] = value
                answers[row] = max(legal, key=values[row].__getitem__)
        return self._columns(answers, positions), values

    def _value_table(self, values: Any, positions: Positions) -> np.ndarray:
        with reported_as(UserCodeError, self._source):
            table = np.asarray(values, np.float64)
        if table.shape != (shape := (len(positions), SIZE)):
            raise self._wrong(f"shape {table.shape}", f"values [position, column] of shape {shape}")
        return np.where(positions.legal, table, np.nan)

    def _columns(self, answer: Any, positions: Positions) -> np.ndarray:
        count = len(positions)
        listed = answer.tolist() if isinstance(answer, np.ndarray) else answer
        if not isinstance(listed, list | tuple) or len(listed) != count:
            raise self._wrong(answer, f"a column for each of {count:,} positions")
        # One by one, since NumPy would turn True or 2.5 into a column.
        for row, (column, legal) in enumerate(
            zip(listed, positions.legal_bits.tolist(), strict=True)
        ):
            is_whole = type(column) is int or isinstance(column, np.integer)
            if not (is_whole and 0 <= column < SIZE and legal >> int(column) & 1):
                position = positions[row]
                raise self._wrong(
                    column, f"one of the columns {position.legal_columns} of {position}"
                )
        return np.array(listed, np.int8)


class UserEvaluator(Adapter, Evaluator):
    """Values boards by a user's `Evaluator` class, or by their function of one `Position`."""

    base = Evaluator

    def __init__(
        self, target: Callable[..., Any], args: dict[str, Any], rules: Rules, death: float | None
    ) -> None:
        super().__init__(target, args, rules)
        value: Any = getattr(self._inner, "death_value", None) if death is None else death
        if value is None:
            problem = (
                f"is needed, since {self._label} does not say what a finished game is worth; "
                "set it beside the evaluator's target, as in candidate.evaluator.death_value=0"
            )
            raise SettingError("death_value", problem)
        check_finite("death_value", value)
        self.death_value = float(value)

    def values(self, boards: Positions) -> np.ndarray:
        count = len(boards)
        if not count:
            return np.empty(0)
        with reported_as(UserCodeError, self._source):
            answer = self._inner.values(copy_of(boards)) if self._is_class else self._each(boards)
            values = np.asarray(answer)
        if values.shape not in ((count,), (SIZE, count)):
            raise self._wrong(f"shape {values.shape}", f"({count},) or ({SIZE}, {count})")
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            bad = (v for v in values.ravel().tolist() if type(v) is bool or not _is_finite(v))
            raise self._wrong(next(bad, values), "a finite number")
        return values.astype(np.float64)

    def _each(self, boards: Positions) -> list[list[Any]]:
        seen = list(zip(_texts(boards), boards.countdowns.tolist(), strict=True))
        return [
            [self._inner(Position(board, disc, countdown)) for board, countdown in seen]
            for disc in range(1, SIZE + 1)
        ]


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and bool(
        -np.inf < value < np.inf
    )


@contextmanager
def reported_as(fault: Callable[[str], Exception], source: str | None = None) -> Iterator[None]:
    """Turn any error in this block into a `fault` that names the line of the user's code."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise fault(describe_error(error, source)) from error


@contextmanager
def within(group: str) -> Iterator[None]:
    """Put the name of a `group` of settings before that of a setting refused in this block."""
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{group}.{error.setting}", error.problem) from None


def _describe(target: Any) -> tuple[str, str | None]:
    """Return a label for messages, such as "pick (mine.py, line 3)", and the target's file."""
    name = getattr(target, "__name__", type(target).__name__)
    method = getattr(target, "choose", None) or getattr(target, "values", target)
    code = getattr(method, "__code__", None)
    if code is None or getattr(method, "__isabstractmethod__", False):
        return name, None
    file = code.co_filename.replace("\\", "/").rpartition("/")[2]
    return f"{name} ({file}, line {code.co_firstlineno})", code.co_filename


def copy_of(positions: Positions) -> Positions:
    """Copy `positions`, so that code that writes to them cannot change a search or a rollout."""
    return Positions(positions.packed.copy())


def _texts(positions: Positions) -> list[str]:
    text = (positions.cells + ord("0")).tobytes().decode()
    return [text[start : start + SIZE * SIZE] for start in range(0, len(text), SIZE * SIZE)]
