"""Prints what the commands show: progress on standard error, and results on standard output."""
