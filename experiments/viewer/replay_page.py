"""Builds the page of `drop7 replay`, which steps through stored games wave by wave."""

from typing import Any

from experiments.reports.page import render
from experiments.viewer.analysis import ArmAnalysis, GameAnalysis
from experiments.viewer.explanation import explanation_data


def replay_page(analysis: GameAnalysis, title: str, explain_command: str) -> str:
    """Return the replay page as HTML.

    Args:
        analysis: The games, and whatever their policies were asked.
        title: The page's heading.
        explain_command: The `drop7 explain` command for these games, less the move's number.
    """
    arms = [_arm_data(arm) for arm in analysis.arms]
    data = {"divergence": analysis.divergence, "command": explain_command, "arms": arms}
    return render("replay.html", __package__, title=title, analysis=analysis, data=data)


def _arm_data(arm: ArmAnalysis) -> dict[str, Any]:
    moves, score = [], 0
    for at, move in enumerate(arm.moves):
        base_choice = arm.base_choices.get(at)
        choice = arm.choices.get(at, base_choice)
        moves.append(
            {
                **vars(move.position),
                "score": score,
                "column": move.column,
                "base": base_choice and base_choice.column,
                "frames": move.frames,
                "asked": at in arm.choices,
                "explanation": choice and explanation_data(choice),
            }
        )
        score += move.points
    return {
        "name": arm.name,
        "label": arm.spec.label,
        "base": arm.spec.base and arm.spec.base.label,
        "outcome": arm.outcome,
        "switches": arm.switches,
        "moves": moves,
        "end": {"board": arm.moves[-1].board, "score": score, "lost": arm.stored.game.lost},
    }
