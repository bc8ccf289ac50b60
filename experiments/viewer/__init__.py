"""Inspection of single games and decisions: the logic behind `replay`, `explain` and `play`."""
