"""TEMPORARY: goes once the audit and the tuning import these from `bounds`."""

from experiments.statistics.bounds import FEWEST_SWITCHES, clustered_mean, ordered_pairs
from experiments.statistics.bounds import Estimate as ClusteredMean

__all__ = ["FEWEST_SWITCHES", "ClusteredMean", "clustered_mean", "ordered_pairs"]
