"""Depth-limited search over an evaluator."""
