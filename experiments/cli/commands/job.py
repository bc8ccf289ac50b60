"""The command of every kind of job: `drop7 run`, `audit`, `tune` and `train`."""

import argparse
from importlib import import_module

from experiments.cli.arguments import Parser, file_and_overrides, previewed
from experiments.config.catalogue import chosen_dir


def job_command(name: str, argv: list[str]) -> int:
    """Run the command of the kind `name` with the arguments `argv`, and return its exit status."""
    package = import_module(f"experiments.kinds.{name}")
    usage = "[-m] [FILE.yaml] [SETTING=VALUE ...] [--json]"
    parser = Parser(name, usage, str(package.__doc__).strip(), package.EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    parser.add_argument("--json", action="store_true", help="print only the results, as JSON lines")
    arguments = parser.parse_intermixed_args(argv)
    file, overrides = file_and_overrides(arguments.words)

    if arguments.cfg:
        from experiments.config.load import Request
        from experiments.kinds import kind_named

        previewed(kind_named(name).load(Request(file, overrides, arguments.multirun)), arguments)
        return 0

    from experiments.api.work import run_job
    from experiments.cli.observer import Terminal

    results = run_job(
        name,
        *overrides,
        file=file,
        multirun=arguments.multirun,
        config_dir=chosen_dir.get(),
        trust=arguments.trust,
        observer=Terminal(as_json=arguments.json),
    )
    return int(any(record.summary.get("failed") for record in results))
