"""Plays a run's games on the workers, and adjusts their scores for luck. Start at `collect`."""
