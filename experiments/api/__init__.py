"""The calls that `experiments` makes public, which the commands themselves use."""
