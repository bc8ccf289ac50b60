"""Evaluators: what a position is worth, in points."""
