"""Published results, and the comparison of a fresh run with one of them or with a saved run.

The files in `published/` hold figures from keshavsaharia/drop7-bench (MIT licence, Keshav Saharia).
They are only ever expected values. Each is named after its experiment in `conf/experiment/`.
"""
