"""Turns games into a table with a row for each decision.

- `sources`: the games, from a saved run or played for the purpose.
- `decisions`: replays some games, and asks their policy for its values.
- `export`: the table's columns, and its Parquet and CSV files, made a part at a time.
"""
