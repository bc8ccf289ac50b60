"""Turns config files and overrides into checked settings. `load.load_job` is the way in.

A *layer* is what one source says: the defaults, a file, or the command line. `sources` gathers a
command's layers, `tree` sorts them by setting, and `resolve` builds the settings objects.
"""
