"""Finished runs for a person to read: one run's report.html, and several runs compared."""
