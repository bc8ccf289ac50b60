"""Whole jobs: runs, sweeps and trainings, from the frozen gate to the saved folder."""
