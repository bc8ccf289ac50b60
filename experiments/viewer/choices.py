"""Loads a policy with its label and its base, and asks it for its choice in single positions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7.errors import SettingError, check_whole
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.tapes import SEEDED, Tapes
from experiments.config.load import load_job, policy_label
from experiments.config.schema import SEED_LIMIT, Config
from experiments.config.values import read_value
from experiments.errors import RunError
from policies import Decision, Policy, PolicySettings


class PolicySpec(NamedTuple):
    """A policy's name, and all that is needed to build it and to play its games.

    Attributes:
        label: Its name as shown to the user, such as "fair D4".
        settings: Its settings.
        rules: The rules that it plays under.
        base: The policy whose column it plays unless it switches, if it has one.
        tapes: Where the discs of its games come from.
    """

    label: str
    settings: PolicySettings
    rules: Rules
    base: "PolicySpec | None"
    tapes: Tapes = SEEDED

    @property
    def trigger(self) -> int:
        """How high some column must be for the policy to consider a switch."""
        return getattr(self.settings, "trigger", 0)

    def is_triggered(self, position: Position) -> bool:
        """Return whether some column of `position` is as high as the trigger."""
        rows = -(-len(position.board.lstrip("0")) // SIZE)
        return rows >= self.trigger


def read_seed(text: str) -> int:
    """Return the seed that `text` gives in hex or decimal, or raise `SettingError`."""
    seed = read_value(int, text, "seed")
    check_whole("seed", seed, 0, SEED_LIMIT - 1)
    return seed


def load_policies(
    file: Path | None,
    overrides: Iterable[str] = (),
    roles: Mapping[str, str] = {},
    settings: Mapping[str, Any] | None = None,
) -> dict[str, PolicySpec]:
    """Load an experiment's config, and return its policies by arm.

    Args:
        file: The experiment file, or None for the defaults.
        overrides: Words such as "hints.depth=2".
        roles: The command's own names for the arms, such as {"hints": "candidate"}. Overrides may
            use them, and error messages do.
        settings: Top-level settings from Python.
    """
    try:
        job = load_job(file, [_renamed(word, roles) for word in overrides], settings=settings)
    except SettingError as error:
        problem, names = error.problem, {arm: role for role, arm in roles.items()}
        for arm, role in names.items():
            problem = re.sub(rf"\b{arm}(?=[.=])", role, problem)
        raise SettingError(_renamed(error.setting, names), problem) from None
    config, resolved = job.common, job.variants[0].resolved
    return {arm: _spec(each, resolved[arm], config) for arm, each in config.arms.items()}


def _renamed(word: str, names: Mapping[str, str]) -> str:
    head = word.partition("=")[0].partition(".")[0]
    return names.get(head, head) + word.removeprefix(head)


def _spec(settings: PolicySettings, resolved: Mapping, config: Config) -> PolicySpec:
    base = getattr(settings, "base", None)
    base = base and _spec(base, resolved["base"], config)
    return PolicySpec(policy_label(resolved), settings, config.rules, base, config.tape.source)


@dataclass(frozen=True)
class Choice:
    """What a policy decided in one position: a row of a `Decision`, with its context.

    Attributes:
        spec: The policy.
        position: The position.
        column: The column chosen.
        reasons: The policy's figures, by name and then by column. A column without one is absent.
        base: What the base policy chose in the same position, if there is a base.
    """

    spec: PolicySpec
    position: Position
    column: int
    reasons: dict[str, dict[int, float]]
    base: "Choice | None"

    @property
    def reference_column(self) -> int:
        """The column that gains are measured from: the base's, or else the chosen one."""
        return (self.base or self).column

    def reason(self, name: str) -> dict[int, float]:
        """Return the figures called `name`, by column. A reason that is not given is empty."""
        return self.reasons.get(name, {})


class InspectedPolicy:
    """A policy and its base, built on first use. A fault in either becomes a `RunError`.

    Args:
        spec: The policy to build.
    """

    def __init__(self, spec: PolicySpec) -> None:
        self.spec = spec
        self.base = InspectedPolicy(spec.base) if spec.base else None

    @cached_property
    def policy(self) -> Policy:
        """The built policy."""
        return self.spec.settings.build(self.spec.rules)

    def choose(self, position: Position) -> int:
        """Return the policy's column in `position`, without the cost of its reasons."""
        return int(self._decide([position], reasons=False).columns[0])

    def ask(self, positions: Sequence[Position]) -> list[Choice]:
        """Return the policy's choice in each of the `positions`, with reasons and the base's."""
        base_choices = self.base.ask(positions) if self.base else [None] * len(positions)
        decision = self._decide(positions, reasons=True)
        rows = enumerate(zip(positions, decision.columns, base_choices, strict=True))
        return [
            Choice(self.spec, position, int(column), _reasons_at(decision, row), base)
            for row, (position, column, base) in rows
        ]

    def _decide(self, positions: Sequence[Position], *, reasons: bool) -> Decision:
        label, policy = self.spec.label, self.policy
        try:
            decision = policy.decide(Positions.of(positions), reasons=reasons)
        except (RunError, SettingError):
            raise
        except Exception as error:
            raise RunError(f"{label} raised {type(error).__name__}: {error}") from error
        if np.shape(decision.columns) != (len(positions),):
            raise RunError(f"{label} did not give one column for each position")
        for position, column in zip(positions, decision.columns, strict=True):
            if column not in position.legal_columns:
                raise RunError(f"{label} chose column {column}, which is illegal on {position}")
        for name, table in decision.reasons.items():
            if np.shape(table) != (len(positions), SIZE):
                raise RunError(f"the reason {name!r} of {label} is not a table [position, column]")
        return decision


def _reasons_at(decision: Decision, row: int) -> dict[str, dict[int, float]]:
    reasons = {
        name: {column: float(each) for column, each in enumerate(table[row]) if not isnan(each)}
        for name, table in decision.reasons.items()
    }
    return {name: figures for name, figures in reasons.items() if figures}
