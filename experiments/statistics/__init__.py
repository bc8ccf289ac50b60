"""Estimates and bounds from games, and the summary of a run that holds them."""
