"""`drop7 explain`."""

from experiments.cli.commands.viewing import explain as main

__all__ = ["main"]
