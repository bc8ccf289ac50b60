"""Views of a kind that does not exist, since tracking must need nothing but the view."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from experiments.reports.view import Table, Text, Tracked, View

GAINS = {7: 1111.4, 21: -2222.4, 49: 3333.4}  # by tapes
NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


def single(results, tapes=7, started=NOON, **tracked):
    folder = results / "things" / f"thing-{tapes}"
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / "games.csv").write_text("seed,score\n")
    gain, verdict = GAINS[tapes], "pass" if GAINS[tapes] > 0 else "fail"
    figures = {"answer/difference": gain, "answer/lower": gain - 500, "answer/upper": gain + 500}
    figures["answer/ms_per_move"] = tapes / 9
    given = {
        "kind": "run",
        "key": (folder.name,),
        "experiment": "drop7",
        "params": {"candidate": {"tapes": tapes, "horizon": 4}},
        "varied": ["candidate.tapes"],
        "metrics": figures | {"paired/lower": gain - 500, "undefined": None},
        "leading": ["verdict", *figures, "caveats"],
        "tags": {"run": folder.name, "verdict": verdict, "caveats": "", "sweep": "tapes_horizon"},
        "started": started,
        "ended": started + timedelta(seconds=tapes),
    }
    return View(
        name=f"tapes={tapes}",
        conclusion=[Text(f"It is a {verdict}.")] * 12,
        reproduce=f"drop7 reproduce {folder.name} results_dir={'/far/away' * 20}",
        folder=folder,
        tracked=Tracked(**given | tracked),
    )


def sweep(results, tapes=(49, 7, 21), started=NOON, **fields):
    """Return the views of a sweep as its job gives them: each variant, and then the whole."""
    whole = View(
        name="tapes", tracked=Tracked(kind="sweep", key=("it's-an-id",), experiment="drop7")
    )
    parts = [replace(single(results, count, started), parent=whole) for count in tapes]
    table = Table(["variant", "gain"], [[f"tapes={x}", f"{GAINS[x]:+,.0f}"] for x in tapes])
    shown = {"tables": [table], "confirm": "drop7 run best.yaml", "children": parts}
    return [*reversed(parts), replace(whole, **shown | fields)]


def training(laps, cpu_seconds=1.0):
    """One that is finished after three `laps`, and has no times."""
    curves = [{"score": 10 * n, "cpu_seconds": cpu_seconds, "lap": n} for n in range(1, laps + 1)]
    tracked = Tracked(
        kind="training",
        key=("td", {"rate": 0.1}),
        experiment="drop7 training",
        metrics={"answer/score": 10 * laps},
        leading=["answer/score", "lap"],
        tags={"training": "td"},
        curves=curves,
    )
    return View(name="td", status="finished" if laps == 3 else "running", tracked=tracked)
