"""From `conf/`, a user's file and overrides to checked settings. `load.load_job` is the way in."""
