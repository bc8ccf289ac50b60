"""Measure how many moves a policy's games last."""

EPILOG = """\
examples:
  drop7 lengths candidate=random seeds.games=100
  drop7 lengths -m candidate=random,centre"""
