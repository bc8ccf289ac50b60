"""Holds the published results, and checks a fresh run against one of them or against a saved run.

The files in `published/` hold results from keshavsaharia/drop7-bench (MIT licence, Keshav Saharia).
They are only ever expected values. Each is named after its experiment in `conf/experiment/`.
"""
