"""The data of the replay page."""

from math import isfinite
from typing import Any

from experiments.inspection.analysis import Arm, Study
from experiments.inspection.decisions import Opinion
from experiments.inspection.explanation import explain
from experiments.reports.render import render


def replay_page(study: Study, title: str, explain_command: str) -> str:
    """`explain_command` lacks only the number of a move."""
    arms = [_arm_data(arm) for arm in study.arms]
    data = {"parted": study.parted, "command": explain_command, "arms": arms}
    return render(
        "replay.html", title=title, parting=study.parting, warnings=study.warnings(), data=data
    )


def _arm_data(arm: Arm) -> dict[str, Any]:
    moves, score = [], 0
    for at, move in enumerate(arm.moves):
        proposal = arm.proposals.get(at)
        opinion = arm.opinions.get(at, proposal)
        moves.append(
            {
                **vars(move.position),
                "score": score,
                "column": move.column,
                "base": proposal and proposal.column,
                "frames": move.frames,
                "asked": at in arm.opinions,
                "opinion": opinion and _opinion_data(opinion),
            }
        )
        score += move.points
    return {
        "name": arm.name,
        "label": arm.player.label,
        "base": arm.player.base and arm.player.base.label,
        "outcome": arm.outcome,
        "switches": arm.switches,
        "moves": moves,
        "end": {"board": arm.moves[-1].board, "score": score, "lost": arm.stored.game.lost},
    }


def _opinion_data(opinion: Opinion) -> dict[str, Any]:
    explanation = explain(opinion)
    return explanation._asdict() | {
        "column": opinion.column,
        "figures": list(explanation.figures.items()),  # as pairs, which keep their order
        "bounds": {key: each for key, each in opinion.reason("bounds").items() if isfinite(each)},
    }
