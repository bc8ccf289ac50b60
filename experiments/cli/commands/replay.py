"""`drop7 replay`."""

from experiments.cli.commands.viewing import replay as main

__all__ = ["main"]
