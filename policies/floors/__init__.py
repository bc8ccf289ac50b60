"""Policies that do not think, as floors for comparison."""
