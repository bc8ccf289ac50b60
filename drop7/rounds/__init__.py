"""Tapes with a hidden value under each gray disc: the field's scripted rounds, and their like."""

from drop7.rounds.checksum import checksum
from drop7.rounds.round import Round
from drop7.rounds.sources import HiddenTapes, RoundTapes

__all__ = ["HiddenTapes", "Round", "RoundTapes", "checksum"]
