"""A policy or an evaluator from a user's own Python file."""
