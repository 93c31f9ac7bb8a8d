"""The two kinds of failure. Each message is a sentence that names the cause and the remedy."""


class InputError(ValueError):
    """A file, setting or argument is wrong. Commands exit with status 2."""


class DeviceError(RuntimeError):
    """A device or the run failed. Commands exit with status 1."""
