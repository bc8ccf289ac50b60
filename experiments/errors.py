"""The harness's own error. Bad input is `drop7.SettingError` instead."""


class RunError(RuntimeError):
    """A job that was well described could not be finished. The message is written for the user."""
