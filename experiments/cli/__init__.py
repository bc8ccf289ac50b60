"""The `drop7` command: its subcommands, and what they print."""

from experiments.cli.entry import COMMANDS, main

__all__ = ["COMMANDS", "main"]
