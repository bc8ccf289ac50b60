"""Prints a plan: how many games an experiment needs, and how long they take."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.config.schema import MAX_GAMES, Config
from experiments.gates.power import most_games
from experiments.kinds.run.forecast import MIN_SAMPLE
from experiments.reports.console import make_table
from experiments.utils.text import clock, count, figure, number, printable

Plan = Mapping[str, Any]


def plan_report(config: Config, plan: Plan) -> Iterator[RenderableType]:
    """Yield the lines and the table that `drop7 plan` prints."""
    paired, games = plan["statistic"].startswith("paired."), plan["games"]
    sources = {
        "given": "as given",
        "games": f"over {count(plan['pilot_games'], 'seed')}",
        "one arm": f"from {count(plan['pilot_games'], 'stored game')} of one arm",
        "prior": f"a typical figure, which a pilot of {MIN_SAMPLE} games would replace",
    }
    yield Text(printable(config.name or ""), "bold")
    seen = "" if plan["seen"] is None else f" was {figure(plan['seen'])}, and"
    kind = " (raw)" if "score" in plan["statistic"] and "adjusted" not in plan["statistic"] else ""
    yield (
        f"{plan['statistic']}{kind}{seen} has a standard deviation of {number(plan['sd'])} "
        f"a {'pair' if paired else 'game'} ({sources[plan['spread_from']]})."
    )
    if plan["spread_from"] == "given" and (config.baseline_factor > 1 or config.luck_adjust):
        yield "That is taken to include what baseline_factor and luck_adjust do to it."
    if plan["variants"] > 1:
        yield f"The games allow for a bound that holds for all {plan['variants']:,} variants."
    yield from ("", _effects(plan), "")
    if plan["effect_from"] == "pilot":
        yield "Those games show an effect of at least the size below. For a smaller one: --effect."
    whole = f"{'a baseline of ' if paired else ''}{number(plan['scale'])}"
    unit = "moves" if "moves" in plan["statistic"] else "points"
    size = f"{figure(plan['effect'])} {unit} ({_share(plan['effect'], plan)} of {whole})"
    yield Text.assemble(
        f"To find an effect of {size} with a chance of {100 * plan['power']:g}%: ",
        (f"seeds.games={games}", "bold"),
    )
    allowed = most_games(config.gate) if config.gate else None
    if allowed is not None and games > allowed:
        yield f"The gate allows {count(allowed, 'game')} at most, too few for so small an effect."
        return
    if config.tape.rounds and games > (rounds := len(config.tape.scripts)):
        yield f"tape.rounds has only {count(rounds, 'round')}, too few for so small an effect."
        return
    if games > MAX_GAMES:
        yield f"That is over the limit of {MAX_GAMES:,} games in a run."
    elif plan["seconds"] is None:
        yield "The time is unknown until both arms have played: add --pilot 8."
    else:
        at_most = "at most " if config.gate and config.gate.sequential else ""
        workers = count(plan["workers"], "worker")
        yield f"That takes {at_most}about {clock(plan['seconds'])} on {workers}."
        if config.backend.kind == "dask" and not config.workers:
            yield "For the time on your cluster, give its threads as workers=N."
    if advice := plan["baseline_advice"]:
        yield (
            f"With baseline_factor={advice['baseline_factor']}, about {advice['games']:.0%} of "
            f"those seeds would do, in {advice['time']:.0%} of the time."
        )
    if games <= MAX_GAMES:
        yield "For seeds that nothing has played, add seeds.start=fresh."


def _effects(plan: Plan) -> Table:
    kinds = [kind for kind in ("raw", "adjusted") if kind in plan["effects"][0]]
    headers = (header for kind in kinds for header in (f"games, {kind}", "time"))
    table = make_table("effect", "", *headers, labels=0)
    for row in plan["effects"]:
        cells = [_share(row["effect"], plan), number(row["effect"], int(plan["scale"] < 1000))]
        for cost in map(row.get, kinds):
            seconds = cost["seconds"]
            cells += [number(cost["games"]), "-" if seconds is None else clock(seconds)]
        table.add_row(*cells, style="bold" if row["effect"] == plan["effect"] else None)
    if any(row[kind]["games"] == plan["fewest_games"] for row in plan["effects"] for kind in kinds):
        table.caption = f"No plan is under {plan['fewest_games']:,} games."
        table.caption_justify, table.caption_style = "left", "dim"
    return table


def _share(effect: float, plan: Plan) -> str:
    return f"{100 * effect / plan['scale']:.3g}%"
