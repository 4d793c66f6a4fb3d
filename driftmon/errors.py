"""Errors that a user can mend. Each message names the cause and the place, and is shown with no traceback."""


class DriftmonError(Exception):
    pass


class ConfigError(DriftmonError, ValueError):
    """The configuration is wrong."""


class InputError(DriftmonError, ValueError):
    """The data cannot be read or counted."""


class LimitError(InputError):
    """The data is past one of `driftmon.limits`."""


class MismatchError(InputError):
    """A profile was counted under other settings."""


class StoreError(DriftmonError):
    """The state cannot be opened or written."""
