"""Presents finished runs: one run's report.html, and the comparison of several."""
