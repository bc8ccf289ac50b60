"""Turns config files and overrides into checked settings. `load.load_job` is the way in.

A *layer* is what one source says: the defaults, a file, or the command line. `files` and
`overrides` read them, `compose` orders the files, and `sources` gathers each variant's layers.
`merge` sorts them by setting, and `resolve` interpolates and builds the settings objects.
"""
