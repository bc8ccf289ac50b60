"""Runs work on many cores, on this machine or on a Dask cluster.

A `Pool` holds the work. A backend starts workers and gives each one a thread, on which the pool
sends it requests. A worker answers them with the pool's handler, and knows nothing else.
"""
