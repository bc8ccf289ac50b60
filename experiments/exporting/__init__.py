"""Turns games into a table with a row for each decision, or for each of its afterstates.

- `sources`: the games, from a saved run or played for the purpose.
- `export`: replays them, asks their policy for its values, and writes the file a part at a time.
- `layout`: the table's columns.
"""
