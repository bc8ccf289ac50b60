"""Moved to `notation`."""

from experiments.config.notation import as_written, brief

__all__ = ["as_written", "brief"]
