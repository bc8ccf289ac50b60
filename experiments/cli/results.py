"""The commands that take saved results: `compare`, `report`, `reproduce` and `export`."""

import argparse
import json
from pathlib import Path

from drop7 import SettingError
from experiments.cli.arguments import (
    RUNS_HELP,
    Parser,
    file_and_overrides,
    previewed,
    say,
    sort_words,
)
from experiments.config.catalogue import chosen_dir
from experiments.utils.text import printable

_COMPARE = """\
Set runs, or a sweep's variants, side by side: their ranking, the effects of a sweep's settings,
and each candidate against the others. A page adds charts. No game is played.
Runs that differ only in their seeds are pooled.
Runs on the same seeds and rules are compared game by game. Others are marked as unpaired.
An audit, a tuning or a training is shown alone.

--out writes a file by its ending: the page (.html), a table (.csv, .md, .tex),
or the charts (.pdf, .png, .svg)."""

_COMPARE_EPILOG = f"""\
{RUNS_HELP}

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 compare tapes_horizon --out sweep.html
  drop7 compare tapes_horizon --out table.tex --out tapes.pdf --chart tapes
  drop7 compare tapes_horizon --out effects.csv --table effects
  drop7 compare quickstart tapes_horizon --raw --json"""


def compare_command(argv: list[str]) -> int:
    """Run `drop7 compare`, and return its exit status."""
    usage = "RESULT ... [results_dir=PATH] [--raw] [--out FILE] [--chart|--table NAME] [--json]"
    parser = Parser("compare", usage, _COMPARE, _COMPARE_EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--raw", action="store_true", help="use raw scores, though every run is luck-adjusted"
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        metavar="FILE",
        help="may be repeated; default: a page in results_dir/pages",
    )
    parser.add_argument(
        "--chart",
        action="append",
        default=[],
        metavar="NAME",
        help="ranking, effects, cost, a setting that varies, ...; may be repeated; default: all",
    )
    parser.add_argument(
        "--table",
        default="",
        metavar="NAME",
        help="effects, opponents, cross or pairs; default: the ranking",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    arguments = parser.parse_intermixed_args(argv)

    from experiments import compare
    from experiments.cli.observer import Terminal
    from experiments.reports.console import make_console, print_view
    from experiments.reports.output import ENDINGS, FIGURES, TABLES, file_of, page_path, write_page
    from experiments.storage.record import slug
    from experiments.utils.nested import digest

    words = sort_words(arguments.words, ["results_dir"])
    if not words.plain:
        parser.error("needs runs, a sweep or another result")
    results_dir = words.own.get("results_dir", "results")
    view = compare(words.plain, raw=arguments.raw, results_dir=results_dir, observer=Terminal())
    name = f"compare-{slug(view.name)}-{digest(list(view.rows))[:6]}.html"
    paths = [page_path(given, results_dir, name, ENDINGS) for given in arguments.out or [None]]
    for option, endings in (("chart", FIGURES), ("table", TABLES)):
        if getattr(arguments, option) and not any(x.suffix.lower() in endings for x in paths):
            parser.error(f"--{option} needs an --out that ends in {', '.join(endings)}")
    files = {path: file_of(view, path.suffix, arguments.chart, arguments.table) for path in paths}
    if arguments.json:
        print(json.dumps(view.as_json()))
    else:
        print_view(view, make_console())
    for path, content in files.items():
        (say if arguments.json else print)(write_page(path, content))
    return 0


_REPORT = """\
Rebuild the report.html of a run, a sweep, an audit, a tuning or a training. No game is played.
With luck_adjust=true, first add luck-adjusted scores to each run. Its verdict never changes."""

_REPORT_EPILOG = f"""\
{RUNS_HELP}
  luck_adjust=true      add luck adjustment, marked as added afterwards
  luck.discs=0.8        its settings, as for `drop7 run`; default: those that the run was given
  workers=2             for the adjustment; default: every core

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 report quickstart
  drop7 report tapes_horizon luck_adjust=true"""


def report_command(argv: list[str]) -> int:
    """Run `drop7 report`, and return its exit status."""
    parser = Parser("report", "RUN | SWEEP ... [SETTING=VALUE ...]", _REPORT, _REPORT_EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args(argv)
    names, _, overrides = sort_words(arguments.words, passed_on=None)
    if not names:
        parser.error("needs a run")

    from experiments.api.results import report
    from experiments.cli.observer import Terminal
    from experiments.storage.record import REPORT, shell_path

    rebuilt = report(names, *overrides, observer=Terminal())
    for record in rebuilt:
        print(f"Wrote {printable(str(record.folder / REPORT))}")
    for results in filter(None, dict.fromkeys(record.results_dir for record in rebuilt)):
        say(f"To refresh MLflow's copy: drop7 sync results_dir={shell_path(results)}")
    return 0


_REPRODUCE = """\
Play every game of a published finding, or of a saved run, again: never from the store.
Then print expected against measured. The exit status is 1 if anything differs.
An audit, a tuning or a training is repeated too, and so is all that a pack holds.
With no arguments, list the findings."""

_REPRODUCE_EPILOG = f"""\
  FINDING               a published finding, or `all` for each of them
{RUNS_HELP}
  workers=N  backend=  tracking.*    as for `drop7 run`

The fresh run is saved under results_dir, marked as a reproduction. It is no attempt at its gate.

examples, the last two after `drop7 run experiment=quickstart`:
  drop7 reproduce rollout_pi
  drop7 reproduce quickstart workers=2 --save fresh
  drop7 reproduce quickstart --games 2"""


def reproduce_command(argv: list[str]) -> int:
    """Run `drop7 reproduce`, and return 1 if anything differs."""
    arguments = _reproduce_parser().parse_intermixed_args(argv)
    names, _, overrides = sort_words(arguments.words, passed_on=None)

    from experiments.api.results import reproduce
    from experiments.cli.observer import Terminal
    from experiments.jobs import Reproduction
    from experiments.kinds.run.reproduction import findings, json_line
    from experiments.reports.console import make_console, print_view, rich_table
    from experiments.reports.view import Table

    class ProgressOnly(Terminal):
        def saved(self, *_: object) -> None:  # type: ignore[override,unused-ignore]
            self.__exit__()

    def show(result: Reproduction) -> None:
        if arguments.json:
            print(json.dumps(json_line(result)), flush=True)
        else:
            print()
            print_view(result, make_console())

    if not names and arguments.json:
        for name, claim in findings().items():
            print(json.dumps({"finding": name, "claim": claim}))
        return 0
    if not names:
        headers = ["finding", "published by keshavsaharia/drop7-bench"]
        table = Table(headers, list(map(list, findings().items())), labels=2)
        make_console().print(rich_table(table), "\nTo play one: drop7 reproduce rollout_pi")
        return 0
    try:
        result = reproduce(
            names,
            *overrides,
            games=arguments.games,
            save=arguments.save,
            config_dir=chosen_dir.get(),
            trust=arguments.trust,
            observer=ProgressOnly(as_json=True) if arguments.json else Terminal(),
            on_result=show,
        )
    except SettingError as error:
        flag = "--" * (error.setting in ("games", "save"))
        raise SettingError(flag + error.setting, error.problem) from None
    if result.children and not arguments.json:
        print(f"\n{result.conclusion[0].text}")
    return int(not result.matches)


def _reproduce_parser() -> Parser:
    usage = "[FINDING | RUN | SWEEP ...] [SETTING=VALUE ...] [--games N] [--save DIR] [--json]"
    parser = Parser("reproduce", usage, _REPRODUCE, _REPRODUCE_EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--games",
        type=int,
        metavar="N",
        help="play only the first N seeds, and compare their games but no statistic or verdict",
    )
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="also copy each run that matches to DIR/NAME"
    )
    parser.add_argument("--json", action="store_true", help="print only a line of JSON for each")
    return parser


_EXPORT = """\
Write a table with a row for each decision: the position, the column played, the points still to
come, and the policy's value of each column. The games are a saved run's, or those that
`drop7 run` would play with the same file and settings.
The file appears only once it is whole."""

_EXPORT_EPILOG = """\
settings:
  RUN                   a run's folder, its name, or its id or the start of that
  candidate=  seeds.*  rules.*  tape=    as for `drop7 run`, unless a RUN is given
  workers=  backend=  results_dir=       as for `drop7 run`

examples:
  drop7 export candidate=rollout seeds.games=32 --out decisions.parquet
  drop7 export candidate=learned seeds.games=32 --afterstates --out afterstates.parquet
  drop7 export RUN --arm baseline --no-values --out decisions.csv --json"""


def export_command(argv: list[str]) -> int:
    """Run `drop7 export`, and return its exit status."""
    arguments = _export_parser().parse_intermixed_args(argv)
    named, _, overrides = sort_words(arguments.words, passed_on=None)

    from experiments.config.load import load_job

    is_saved = len(named) == 1 and Path(named[0]).suffix.lower() not in (".yaml", ".yml")
    if is_saved:
        _check_overrides(overrides, arguments.cfg)
    job = load_job(*((None, overrides) if is_saved else file_and_overrides(arguments.words)))
    if previewed(job, arguments):
        return 0

    from experiments.cli.observer import Terminal
    from experiments.exporting.export import export_file, output_path
    from experiments.exporting.sources import played_games, saved_games
    from experiments.kinds.run.record import Run
    from experiments.playing.workspace import Workspace
    from experiments.records import find

    afterstates, wanted = arguments.afterstates, (arguments.arm, not arguments.no_values)
    rows = "afterstates" if afterstates else "decisions"
    out = output_path(arguments.out, f"{rows}.parquet")
    try:
        with Terminal() as terminal, Workspace(job.site, terminal) as workspace:
            if not is_saved:
                source = played_games(job, *wanted, workspace)
            elif isinstance(run := find(named[0], job.site.results_dir), Run):
                source = saved_games(run, *wanted, workspace)
            else:
                raise SettingError(named[0], "is not a single run, whose games could be exported")
            done = export_file(
                source, out, workspace, replace=bool(arguments.out), afterstates=afterstates
            )
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("No table was written. The same command reuses the stored games.")
        raise
    if arguments.json:
        print(json.dumps({"file": str(out), **done._asdict()}))
        return 0
    given = [name for name in ("value", "tapes") if f"{name}_0" in done.columns]
    extras = f", with each column's {' and '.join(given)}" if given else ""
    print(f"{done.rows:,} {rows} of {done.games:,} games from seed {done.first_seed}{extras}.")
    print(f"Saved in {printable(str(out))}")
    return 0


def _check_overrides(overrides: list[str], wants_config: bool) -> None:
    """Refuse what cannot apply to a saved run."""
    from experiments.config.schema import COMMAND_SETTINGS

    advice = "to play other games with its settings, give its config.yaml in place of the run"
    for key in (word.partition("=")[0] for word in overrides):
        if key.lstrip("+~").partition(".")[0] not in COMMAND_SETTINGS:
            raise SettingError(key, f"cannot change a saved run's games; {advice}")
    if wants_config:
        raise SettingError("--cfg", "is not for a saved run, whose config.yaml has its settings")


def _export_parser() -> Parser:
    usage = "[RUN | FILE.yaml] [SETTING=VALUE ...] [--out FILE] [options]"
    parser = Parser("export", usage, _EXPORT, _EXPORT_EPILOG)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add(
        "--out",
        metavar="FILE",
        help="a .parquet or .csv file to write or replace; default: a new decisions.parquet, or "
        "afterstates.parquet",
    )
    add(
        "--afterstates",
        action="store_true",
        help="a row for each outcome of every legal column, with its target value for a learner",
    )
    add("--arm", default="candidate", help="whose decisions: candidate, the default, or baseline")
    add("--no-values", action="store_true", help="leave out the values, which take a second pass")
    add("--cfg", "-c", choices=["job"], help="print the resolved config, and do nothing else")
    add("--json", action="store_true", help="print only what was written, as one line of JSON")
    return parser
