"""Searches that assume the worst of chance."""
