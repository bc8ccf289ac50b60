"""`drop7 export`: a policy's decisions, or a saved run's, as a table."""

import argparse
import json
from pathlib import Path

from drop7 import SettingError
from experiments.cli.arguments import Parser, file_and_overrides, previewed, sort_words
from experiments.utils.text import printable

_DESCRIPTION = """\
Write a table with a row for each decision: the position, the column played, the points still to
come, and the policy's value of each column. The games are a saved run's, or those that
`drop7 run` would play with the same file and settings.
The file appears only once it is whole."""

_EPILOG = """\
settings:
  RUN                   a run's folder, its name, or its id or the start of that
  candidate=  seeds.*  rules.*  tape=    as for `drop7 run`, unless a RUN is given
  workers=  backend=  results_dir=       as for `drop7 run`

examples:
  drop7 export candidate=rollout seeds.games=32 --out decisions.parquet
  drop7 export RUN --arm baseline --no-values --out decisions.csv --json"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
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

    out, wanted = output_path(arguments.out), (arguments.arm, not arguments.no_values)
    try:
        with Terminal() as terminal, Workspace(job.site, terminal) as workspace:
            if not is_saved:
                source = played_games(job, *wanted, workspace)
            elif isinstance(run := find(named[0], job.site.results_dir), Run):
                source = saved_games(run, *wanted, workspace)
            else:
                raise SettingError(named[0], "is not a single run, whose games could be exported")
            done = export_file(source, out, workspace, replace=bool(arguments.out))
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("No table was written. The same command reuses the stored games.")
        raise
    if arguments.json:
        print(json.dumps({"file": str(out), **done._asdict()}))
        return 0
    given = [name for name in ("value", "tapes") if f"{name}_0" in done.columns]
    extras = f", with each column's {' and '.join(given)}" if given else ""
    print(f"{done.rows:,} decisions of {done.games:,} games from seed {done.first_seed}{extras}.")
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


def _parser() -> Parser:
    usage = "[RUN | FILE.yaml] [SETTING=VALUE ...] [--out FILE] [options]"
    parser = Parser("export", usage, _DESCRIPTION, _EPILOG)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add(
        "--out",
        metavar="FILE",
        help="a .parquet or .csv file to write or replace; default: a new decisions.parquet",
    )
    add("--arm", default="candidate", help="whose decisions: candidate, the default, or baseline")
    add("--no-values", action="store_true", help="leave out the values, which take a second pass")
    add("--cfg", "-c", choices=["job"], help="print the resolved config, and do nothing else")
    add("--json", action="store_true", help="print only what was written, as one line of JSON")
    return parser
