"""Scripted rounds: games whose discs, and the values under their gray discs, are fixed ahead."""

from drop7.rounds.checksum import checksum
from drop7.rounds.round import Round
from drop7.rounds.sources import HiddenTapes, RoundTapes

__all__ = ["HiddenTapes", "Round", "RoundTapes", "checksum"]
