"""Describes one run, for the terminal, its report.html, MLflow and Python."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from drop7 import SettingError
from experiments.config.load import policy_label
from experiments.config.schema import seed_text
from experiments.gates import Gate, parse_gate
from experiments.gates.condition import Measure
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
from experiments.gates.standard import Standard, standard_of, too_few_differ
from experiments.gates.verdict import caveats_of
from experiments.kinds.run import charts
from experiments.kinds.run.charts import GamesByArm
from experiments.kinds.run.endings import endings_section
from experiments.kinds.run.pooling import Summary
from experiments.kinds.run.ranking import (
    RankedRun,
    Ranking,
    bounds_of,
    judged_bound,
    rank_runs,
    sequential_stop,
    settings_label,
    short_names,
)
from experiments.reports.view import Block, Code, Section, Table, Text, Tracked, View, tone_of
from experiments.statistics.summary import COUNTER_GROUPS
from experiments.storage.record import CONFIG, command_on, config_text, shell_path
from experiments.utils.nested import flatten
from experiments.utils.text import count, figure, number, score_kind

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run

# MLflow's table shows these. They sort before all other metrics, so its charts begin with them.
_DIFFERENCE, _SCORE, _OPPONENT = "answer/difference", "answer/score", "answer/opponent_score"
_LOWER, _UPPER, _COST = "answer/lower", "answer/upper", "answer/ms_per_move"
_BOUNDED = "answer/bounds"  # a tag, which says what they are bounds on
_SHORT_NAME = 36  # letters that the table shows of a name
_OUTCOMES = {True: "holds", False: "fails", None: "undecided"}
_EXTREMES = 5  # games listed at either end
_ARM_METRICS = (  # label, statistic, decimals
    ("mean score", "mean_score", 0),
    ("lower bound", "lower", 0),
    ("upper bound", "upper", 0),
    ("standard deviation", "sd", 0),
    ("lower quartile", "lower_quartile_score", 0),
    ("median score", "median_score", 0),
    ("best score", "max_score", 0),
    ("mean moves", "mean_moves", 1),
    ("clears a move", "clears_per_move", 3),
    ("reveals a move", "reveals_per_move", 3),
    ("censored games", "censored", 0),
    ("CPU ms a move", "ms_per_move", 4),
)
_ADJUSTED_METRICS = (
    ("luck-adjusted mean", "mean_score", 0),
    ("its lower bound", "lower", 0),
    ("its upper bound", "upper", 0),
    ("its share of the raw variance", "variance_ratio", 3),
)


def run_view(run: "Run") -> View:
    """Describe a run. Only the sections of its page read its games."""
    ranking = rank_runs([run])
    return ranked_view(ranking, ranking.entries[0])


def ranked_view(ranking: Ranking, entry: RankedRun) -> View:
    """Describe one run of a `ranking`, whose figures and label it then has in MLflow too."""
    run, summary = entry.run, entry.run.summary
    tables = [_policies_table(run), _estimates_table(summary, brief=True)]
    tracked, parent, line = _tracked(ranking, entry), None, ""
    if sweep := summary["sweep"]:
        whole = sweep_tracked(summary["name"], sweep["id"], sweep["varied"], tracked.experiment)
        parent = View(name=summary["name"], status="running", tracked=whole)
        paired = bool(ranking.on_difference and entry.estimate)
        mean = number((entry.estimate or entry.scores["candidate"]).mean, signed=paired)
        quantity = f"{score_kind(ranking.adjusted)} {'difference' if paired else 'mean'}"
        line = f"{entry.label}: {quantity} {mean}, {summary['games_played']:,} games played"
    return View(
        name=_name(entry),
        about=list(_about(run)),
        rows=[ranking.row(entry)],
        tables=tables + ([_conditions_table(summary["gate"])] if summary["gate"] else []),
        conclusion=list(_conclusion(run)),
        reproduce=f"drop7 reproduce {shell_path(run.folder)}",
        sections=partial(_sections, run),
        line=line,
        folder=run.folder,
        tracked=tracked,
        parent=parent,
    )


def _name(entry: RankedRun) -> str:
    """Name a variant by its swept settings, and a reproduction after its original."""
    run = entry.run
    if not (original := run.summary["reproduction_of"]):
        return entry.label
    with suppress(SettingError, ValueError):  # it is a finding, or a run that lies elsewhere
        beside = run.open(run.folder.with_name(original)).summary
        varied = settings_label(beside["sweep"]["varied"]) if beside["sweep"] else ""
        original = f"{beside['name']} {varied}".strip()
    return f"reproduction of {original}"


def _about(run: "Run") -> Iterator[str]:
    config, summary = run.config, run.summary
    policies = " against ".join(policy_label(config[arm]) for arm in run.arms)
    seeds = f"{count(summary['seeds']['games'], 'seed')} from {summary['seeds']['start']}"
    work = f"{count(summary['games_played'], 'game')} played, {summary['games_reused']:,} reused"
    yield f"{policies}, on {seeds}; {work}."
    games = summary["baseline"]["games"] if summary["baseline"] else 0
    if (factor := games // summary["candidate"]["games"]) > 1:
        yield f"The baseline played {games:,} seeds, so each difference uses {factor} of its games."
    if summary.get("tape", "seeded") != "seeded":
        rounds = ", ".join(config["tape"]["rounds"])
        yield f"Seeds number the rounds {rounds}." if rounds else "The tapes have hidden values."
    if sweep := summary["sweep"]:
        yield f"The variant {_listed(sweep['varied'])} of the sweep {sweep['id']}."
    yield from (config.get("notes") or "").splitlines()
    if config.get("tags"):
        yield f"Tags: {_listed(config['tags'])}"


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def _conclusion(run: "Run") -> Iterator[Text]:
    summary, original = run.summary, run.summary["reproduction_of"]
    if summary["gate"]:
        note = f"a reproduction of {original}" if original else f"attempt {summary['attempt']}"
        note = f"preregistered; {note}" if summary["preregistered"] else note
        yield Text(f"Verdict: {summary['verdict'].upper()} ({note})", tone_of(summary["verdict"]))
    yield Text(_headline(summary))
    for caveat in caveats_of(summary):
        yield Text(f"Caveat: {caveat.text}.", "caveat")
    if summary["gate"]:
        yield from (
            Text(each, "note") for each in _remarks(parse_gate(run.config["gate"]), summary)
        )
    else:
        yield Text("This run has no gate, and so no verdict.", "note")
    if added := summary.get("adjusted_afterwards"):
        when = f"Luck adjustment was added afterwards, on {added['time'][:10]}"
        yield Text(f"{when}, with the games already seen. No verdict rests on it.", "note")


def _headline(summary: Summary) -> str:
    paired, candidate = summary["paired"], summary["candidate"]
    if not paired:
        score, moves = number(candidate["mean_score"]), number(candidate["mean_moves"], 1)
        return f"The candidate averaged {score} raw points in {moves} moves."
    gain, ratio = paired["score_diff"], paired["score_ratio"]
    gap = f"{number(abs(gain))} {'more' if gain > 0 else 'fewer'} raw points a game than"
    share = f" ({ratio - 1:+.1%})" if gain and ratio is not None else ""
    won = count(paired["wins"], "game")
    return (
        f"The candidate averaged {gap if gain else 'the same score as'} the baseline{share}. "
        f"It won {won}, tied {paired['ties']:,} and lost {paired['losses']:,}."
    )


def _remarks(gate: Gate, summary: Summary) -> Iterator[str]:
    """Say why a run is undecided or where it stopped, and how many games it would need."""
    standard = standard_of(summary)
    variants = standard.variants
    if standard.dropped_at:
        yield "For its verdict, repeat its sweep with eliminate=false, which reuses the games."
    elif stop := sequential_stop(summary):
        looks, games = stop["looks"], stop["stopped_at"]
        yield (
            f"Stopped at look {looks.index(games) + 1} of {len(looks)}, after {games:,} of "
            f"{looks[-1]:,} seeds, where the gate's bounds leave an error of "
            f"{100 * (1 - stop['confidence']) / variants:.2g}%."
        )
        if games < looks[-1]:
            yield "A run that stops early tends to overstate its effect."
    elif standard.has_allowances:
        for each in summary["gate"]["conditions"]:
            if each["holds"] is None and None not in (each["seen"], each["needed"]):
                yield (
                    f"{each['condition']} is undecided: it comes out the other way if the bound "
                    f"does not allow for {_allowances(standard)}."
                )
    if summary["underpowered"] and summary["candidate"]["games"] > PILOT_GAMES:
        needed = games_to_resolve(gate, seen_targets(gate, flatten(summary)), variants)
        yield f"At this spread the gate needs about {needed:,} games; see drop7 plan."


def _bounds_note(summary: Summary) -> str:
    """Say what a run's bounds allow for, and why any are missing."""
    standard, paired = standard_of(summary), summary["paired"]
    note = "Lower and upper are one-sided 95% confidence bounds on the mean."
    if not standard.has_allowances:
        return note
    if paired and too_few_differ(paired["games"], paired["ties"]):
        return "Too few pairs differ for a bound on the difference."
    looks = ", at every look of the gate" if sequential_stop(summary) else ""
    looks = ", at every look for a loser" if standard.dropped_at else looks
    return f"{note} They allow for {_allowances(standard)}{looks}."


def _allowances(standard: Standard) -> str:
    sweep = f" and for a sweep of {standard.variants:,} variants" * (standard.variants > 1)
    return "skew" + sweep + " and for an earlier look at these seeds" * bool(standard.earlier_games)


def _sections(run: "Run") -> Iterator[Section]:
    summary, games, arms = run.summary, run.rows(with_columns=True), list(run.arms)
    paired, shared = summary["paired"], charts.on_shared_seeds(games)
    blocks: list[Block | None] = [
        _estimates_table(summary),
        charts.bounds_chart(summary),
        charts.differences_chart(shared) if paired else None,
        charts.accumulation_chart(games, summary),
    ]
    yield Section("Paired differences" if paired else "The mean score", [*filter(None, blocks)])
    yield Section(
        "Scores and survival", [charts.scores_chart(shared), charts.survival_chart(games)]
    )
    yield endings_section(run, games)
    counters = _counter_tables(summary, arms)
    title = "Metrics and counters" if counters else "Metrics"
    yield Section(title, [_arms_table(summary, arms), *counters])
    extremes = _extremes_table(shared, arms, run)
    yield Section(
        "The games that differed most" if paired else "The best and worst games",
        [extremes if extremes.rows else Text("The arms scored the same on every seed.")],
    )
    code = summary["provenance"]
    commit = f" at commit {code['commit'][:10]}" if code.get("commit") else ""
    edits = ", with local changes" if code.get("modified") else ""
    origin = f"Run {summary['id']}, started {summary['started']} by drop7 {code['version']}"
    yield Section(
        "How it was played",
        [
            Text(f"{origin}{commit}{edits}. Rules: {_listed(summary['rules'])}.", "note"),
            Section("Every setting", [Code("", config_text(run.config, "run"))], folded=True),
            Code(
                "To run it again, reusing the stored games:",
                command_on(run, "run", CONFIG),
                "repeat",
            ),
        ],
    )


def _policies_table(run: "Run") -> Table:
    decimals = {"mean_score": 0, "mean_moves": 1, "ms_per_move": 3}
    rows = [
        [arm, policy_label(run.config[arm]), *(number(block[k], n) for k, n in decimals.items())]
        for arm, block in run.arms.items()
    ]
    censored = sum(block["censored"] for block in run.arms.values())
    note = f"{count(censored, 'game')} stopped unfinished at rules.max_moves (censored)."
    headers = ["", "policy", "mean score", "mean moves", "CPU ms a move"]
    return Table(headers, rows, 2, [note] if censored else [], "arms")


def _conditions_table(gate: Summary) -> Table:
    rows = [
        [each["condition"], needed, figure(each["seen"]), _OUTCOMES[each["holds"]]]
        for each in gate["conditions"]
        for needed in [f"{each['comparison']} {figure(each['needed'])}"]
    ]
    return Table(
        [f"gate {gate['name']}", "needed", "seen", ""], rows, id="conditions", decides=True
    )


def _estimates_table(summary: Summary, *, brief: bool = False) -> Table:
    """Tabulate the mean difference, or one arm's mean. A `brief` table has only the scores."""
    paired = summary["paired"]
    block = paired or summary["candidate"]
    score, moves = ("score_diff", "moves_diff") if paired else ("mean_score", "mean_moves")
    lines = [("raw score", block, score, "", 0)]
    notes = [_bounds_note(summary)]
    if block.get("bootstrap_lower") is not None:
        lines.append(("by the bootstrap", block, score, "bootstrap_", 0))
    if adjusted := block.get("adjusted"):
        lines.append(("luck-adjusted score", adjusted, score, "", 0))
        lines.append(("luck removed", adjusted, "luck", "luck_", 0))
        notes.append(
            "Luck-adjusted scores estimate the same mean, with each game's luck taken out."
        )
    lines.append(("moves", block, moves, "moves_", 1))
    rows = [
        [label, *(number(metrics[key], decimals, signed=bool(paired)) for key in keys)]
        for label, metrics, mean, prefix, decimals in lines
        for keys in [(mean, f"{prefix}lower", f"{prefix}upper")]
        if not (brief and prefix)
    ]
    headers = ["candidate - baseline" if paired else "candidate", "mean", "lower", "upper"]
    return Table(headers, rows, 1, notes if brief else [*notes, *_precision(block)], "estimates")


def _precision(block: Summary) -> Iterator[str]:
    if (share := block.get("adjusted", {}).get("variance_ratio")) is not None:
        yield f"That leaves {share:.0%} of the variance."
    if "score_ratio" in block:
        ratios = [number(block[f"{name}_ratio"], 4) for name in ("score", "moves")]
        yield "The ratio of mean scores is {}, and of mean moves {}.".format(*ratios)
    if gap := block["detectable_diff"]:
        yield f"These games would show a true gap of {number(gap)} raw points four times in five."


def _arms_table(summary: Summary, arms: list[str]) -> Table:
    """Tabulate each arm's scores, moves and cost, side by side."""
    blocks = [summary[arm] for arm in arms]
    rows = [
        [label, *(number(block[statistic], decimals) for block in blocks)]
        for label, statistic, decimals in _ARM_METRICS
    ]
    if "adjusted" in blocks[0]:
        rows[3:3] = [
            [label, *(number(block["adjusted"][statistic], decimals) for block in blocks)]
            for label, statistic, decimals in _ADJUSTED_METRICS
        ]
    return Table(["", *arms], rows, id="arms")


def _counter_tables(summary: Summary, arms: list[str]) -> list[Table]:
    """Tabulate what each arm's policy counted, such as its rollouts and switches."""
    tables = []
    for arm in arms:
        block = summary[arm]
        for group in filter(block.__contains__, COUNTER_GROUPS):
            totals = dict(block[group])
            rate = totals.pop("switch_rate", None)
            rows = [
                [name.replace("_", " "), number(total), number(each, 1), number(a_move, 3)]
                for name, total in totals.items()
                if total or not name.startswith("failed_")  # most often a test not applied
                for each in [total / block["games"]]
                for a_move in [each / block["mean_moves"]]
            ]
            notes = [] if rate is None else [f"It switched on {rate:.1%} of its triggers."]
            heading = f"{arm}'s rollouts" if group == "rollout" else arm
            tables.append(
                Table([heading, "total", "a game", "a move"], rows, 1, notes, f"{arm}-{group}")
            )
    return tables


def _extremes_table(games: GamesByArm, arms: list[str], run: "Run") -> Table:
    """List the largest wins and losses, or one arm's best and worst games, to be replayed."""
    values, paired = charts.outcome(games), len(arms) > 1
    order = np.argsort(-values, kind="stable")
    if paired:
        wins, losses = order[values[order] > 0], order[values[order] < 0]
        chosen = [*wins[:_EXTREMES], *losses[-_EXTREMES:]]
    else:
        chosen = list(dict.fromkeys([*order[:_EXTREMES], *order[-_EXTREMES:]]))
    rows = []
    for at in chosen:
        seed = seed_text(int(games["candidate"]["seed"][at]))
        cells = [f"drop7 replay {shell_path(run.folder)} {seed}"]
        cells += [number(values[at], signed=True)] if paired else []
        rows.append(cells + [_game(games[arm], at) for arm in arms])
    return Table(["to watch it", *["raw difference"] * paired, *arms], rows, id="extremes")


def _game(rows: Mapping[str, np.ndarray], at: int) -> str:
    censored = ", censored" if rows["censored"][at] else ""
    return f"{rows['score'][at]:,} in {rows['moves'][at]:,} moves{censored}"


def sweep_tracked(name: str, sweep_id: str, swept: Iterable[str], experiment: str) -> Tracked:
    """Identify a sweep in MLflow, by a name that tells it from others of its `name`."""
    settings, mark = ", ".join(short_names(swept).values()), sweep_id.rpartition("-")[2][:6]
    return Tracked(
        kind="sweep",
        key=(sweep_id,),
        experiment=experiment,
        name=f"{name}: {settings} ({mark})",
    )


def _tracked(ranking: Ranking, entry: RankedRun) -> Tracked:
    config = entry.run.config
    summary: Summary = entry.run.summary
    params = flatten({k: x for k, x in config.items() if k not in ("name", "notes", "tags")})
    swept = summary["sweep"]["varied"] if summary["sweep"] else ()
    endings = ".name", ".evaluator", ".policy", ".label", ""  # a swept policy goes by its name
    varied = {key: key + end for key in swept for end in endings if key + end in params}.values()

    leading, bounded = _leading_figures(ranking, entry)
    blocks = flatten({key: summary[key] for key in ("candidate", "baseline", "paired")})
    metrics = leading | {key.replace(".", "/", 1): value for key, value in blocks.items()}
    metrics |= {key: summary[key] for key in ("games_played", "games_reused")}
    numbers = params | {"seeds.start": int(entry.pool.seeds[0])}  # which the config writes in hex
    metrics |= {f"setting/{key}": numbers[key] for key in varied}

    run_id, name = re.sub(r"[^\w .-]", "_", entry.run.folder.name), _name(entry)
    judgement = "verdict", "preregistered", "attempt", "underpowered"
    tags = {key: str(summary[key]).lower() for key in judgement}
    tags["caveats"] = ",".join(dict.fromkeys(each.kind for each in caveats_of(summary)))
    tags |= {_BOUNDED: bounded, "run": run_id}
    if sweep := summary["sweep"]:
        tags["sweep"] = summary["name"]
        if len(name) > _SHORT_NAME:  # the table cuts its end, so the variant's number comes first
            name = f"#{run_id.removeprefix(sweep['id'] + '-').partition('-')[0]} {name}"
    if summary["reproduction_of"]:
        tags["reproduction_of"] = summary["reproduction_of"]
    if summary["gate"]:
        tags |= {"gate": summary["gate"]["name"], "gate_hash": summary["gate"]["hash"]}
    first = _SCORE if sweep and not ranking.on_difference else _DIFFERENCE
    columns = ["verdict", first, _LOWER, _UPPER, _COST, "caveats", _BOUNDED, _SCORE]
    columns += [] if sweep else ["sweep"]
    if ranking.by_opponent:  # or the table would put the weakest opponent first
        metrics[_OPPONENT] = ranking.row(entry)["opponent_score"]
        columns.insert(1, _OPPONENT)
    started = datetime.fromisoformat(summary["started"])
    return Tracked(
        kind="run",
        key=(run_id,),
        experiment=config.get("tracking", {}).get("experiment") or "drop7",
        name=name,
        params=params,
        varied=list(varied),
        metrics={key: value for key, value in metrics.items() if type(value) in (int, float)},
        leading=list(dict.fromkeys(columns)),
        tags=tags,
        user_tags=config.get("tags") or {},
        started=started,
        ended=started + timedelta(seconds=summary["wall_seconds"]),
    )


def _leading_figures(ranking: Ranking, entry: RankedRun) -> tuple[dict[str, Any], str]:
    """Return a run's figures of the ranking, and what its bounds are bounds on."""
    summary, row = entry.run.summary, ranking.row(entry)
    measure = Measure("paired" if ranking.on_difference else "candidate", adjusted=ranking.adjusted)
    bounds = row["lower"], row["upper"]
    judged, method = judged_bound(summary) or (measure, "")
    if judged != measure and not summary["sweep"]:  # a gate on moves, say, with no rival to rank
        measure, bounds = judged, bounds_of(summary, judged)
        row["difference"] = flatten(summary).get(judged._replace(block="paired").mean)
    method = "sequential" if sequential_stop(summary) else method * (judged == measure)
    words = [
        score_kind(measure.adjusted),
        "baseline" if measure.block == "baseline" else "",
        "difference" if measure.paired else "mean",
        "in moves" if measure.quantity == "moves" else "",
        f"({method.rstrip('_')})" if method else "",
    ]
    figures = row["difference"], *bounds, row["ms_per_move"], row["score"]
    names = _DIFFERENCE, _LOWER, _UPPER, _COST, _SCORE
    return dict(zip(names, figures, strict=True)), " ".join(filter(None, words))
