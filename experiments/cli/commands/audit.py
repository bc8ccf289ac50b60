"""`drop7 audit`: judge a policy's decisions in place of its games."""

import argparse
import json

from experiments.cli.arguments import Parser, file_and_overrides, previewed

_DESCRIPTION = """\
Take positions from real games, and let a judge value their columns on tapes of its own. Report
what the candidate's choices gain over the baseline's, how often it switches, and how often wrongly.
Choices and values are stored, so other audits share them, and an interrupted one carries on."""

_EPILOG = """\
settings:
  candidate=NAME        default: rollout. Its settings are as for `drop7 run`
  baseline=NAME         default: the candidate's base, or else its continuation, or else the player
  audit.positions=2000  drawn evenly from the moves of the player's games
  audit.player=learned  plays those games, on seeds.start and seeds.games
  audit.judge=NAME      a rollout policy: audit.judge.tapes, .horizon, .continuation, .tail
                        default: judge, on a network that suits the candidate
  audit.scope=switches  judge only the chosen columns, where they differ; default: all
  name=  rules.*  workers=  backend=  results_dir=  reuse=  tracking.*   as for `drop7 run`

examples:
  drop7 audit candidate=champion_fast
  drop7 audit -m candidate.switch.confidence=0.5,0.8,0.99 --json
  drop7 audit candidate=rollout_pi audit.judge=rollout_pi audit.judge.tapes=64"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
    file, overrides = file_and_overrides(arguments.words)

    from experiments.kinds.audit.settings import load_audit

    job = load_audit(file, overrides, multirun=arguments.multirun)
    if previewed(job, arguments):
        return 0

    from experiments.cli.terminal.laboratory import LaboratoryDisplay
    from experiments.kinds.audit import tables
    from experiments.kinds.audit.kind import run_audit
    from experiments.reports.console import print_table
    from experiments.utils.text import printable

    try:
        with LaboratoryDisplay() as display:
            folder, summary = run_audit(job, display)
    except KeyboardInterrupt as interrupt:
        command = "the same command" + ("" if job.common.reuse else " without reuse=false")
        interrupt.add_note(f"What was judged is stored; {command} carries on from it.")
        raise
    if arguments.json:
        for variant in summary["variants"]:
            print(json.dumps(variant | {"audit_dir": str(folder)}), flush=True)
    else:
        print(*map(printable, tables.method(summary)), "", sep="\n")
        print_table(tables.gains_table(summary))
        print_table(tables.switches_table(summary))
    display.conclude(folder, job.common)
    return 0


def _parser() -> Parser:
    usage = "[-m] [FILE.yaml] [SETTING=VALUE ...] [--json]"
    parser = Parser("audit", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    parser.add_argument(
        "--json", action="store_true", help="print only each variant's figures, as a line of JSON"
    )
    return parser
