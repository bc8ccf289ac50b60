"""Finds the decisions that lose most, and has them judged again on new tapes.

Of thousands of noisy losses, the largest are mostly noise. So the first judgement only names
suspects, and the second gives their losses.
"""

from collections.abc import Sequence

import numpy as np

from drop7 import Positions
from drop7.rules import SIZE
from experiments.config.schema import seed_text
from experiments.kinds.audit.figures import Decisions, Figures
from experiments.kinds.audit.laboratory import Laboratory, judge_of
from experiments.kinds.audit.sample import Sample
from experiments.kinds.audit.settings import AuditConfig
from experiments.statistics.bounds import CONFIDENCE, t_margin

WORST_DECISIONS, SUSPECTS = 5, 10
_NEW_JUDGES = 4  # each has as many tapes as the first, in two halves


def worst_decisions(
    rivals: Sequence[Decisions], config: AuditConfig, lab: Laboratory
) -> list[list[Figures]]:
    """List, for each of the `rivals` on one sample, the worst decisions that are shown to lose."""
    suspects = list(map(_suspects, rivals))
    rows = np.unique(np.concatenate([own for own, _ in suspects]))
    wanted = np.zeros((len(rows), SIZE), bool)
    for decisions, (own, better) in zip(rivals, suspects, strict=True):
        wanted[rows.searchsorted(own), [decisions.columns[own], better]] = True
    judges = [judge_of(config, number) for number in range(1, _NEW_JUDGES + 1)]
    halves = lab.judge(judges, Sample(*(each[rows] for each in rivals[0].sample)), wanted).halves

    found = []
    for decisions, (own, better) in zip(rivals, suspects, strict=True):
        places = rows.searchsorted(own)
        losses = halves[places, better] - halves[places, decisions.columns[own]]
        shown = [
            _described(decisions, int(own[at]), int(better[at]))
            | {"loss": float(losses[at].mean())}
            for at in np.flatnonzero(_surely_lose(losses))[:WORST_DECISIONS]
        ]
        found.append(sorted(shown, key=lambda each: -each["loss"]))
    return found


def _suspects(decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that seem to lose most, and in each the judge's or the baseline's column."""
    values = np.nan_to_num(decisions.judged.halves.mean(axis=2), nan=-np.inf)
    better = values.argmax(axis=1) if decisions.complete else decisions.base
    losses = decisions.regrets.mean(axis=1) if decisions.complete else -decisions.gains
    rows = np.flatnonzero((losses > 0) & (better != decisions.columns))
    rows = rows[np.argsort(-losses[rows], kind="stable")[:SUSPECTS]]
    return rows, better[rows]


def _surely_lose(losses: np.ndarray) -> np.ndarray:
    """Flag the rows of `losses`, float64[suspect, half], whose bound is above 0, all at once."""
    level = 1 - (1 - CONFIDENCE) / SUSPECTS
    return losses.mean(axis=1) > t_margin(losses.std(axis=1, ddof=1), losses.shape[1], level)


def _described(decisions: Decisions, row: int, better: int) -> Figures:
    sample = decisions.sample
    return {
        "position": str(Positions(sample.packed)[row]),
        "seed": seed_text(int(sample.seeds[row])),
        "move": int(sample.moves[row]),
        "column": int(decisions.columns[row]),
        "baseline_column": int(decisions.base[row]),
        "better_column": better,
    }
