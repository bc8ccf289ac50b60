"""Trivial policies that do no search, as baselines for comparison."""
