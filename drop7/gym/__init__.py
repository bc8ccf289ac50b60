"""Gymnasium environments: `gymnasium.make("drop7:Drop7-v0")`, and `make_vec` of the same id.

`import drop7` loads this package, so only the modules that the id leads to may import Gymnasium.
"""
