"""`drop7 play`."""

from experiments.cli.commands.viewing import play as main

__all__ = ["main"]
