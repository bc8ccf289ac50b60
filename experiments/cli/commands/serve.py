"""`drop7 serve`."""

from experiments.cli.commands.viewing import serve as main

__all__ = ["main"]
