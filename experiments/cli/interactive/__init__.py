"""Reads what a person types into `drop7 play` and `drop7 explain`."""
