"""Errors that a user can act on. The command line prints them without a traceback."""


class GazebenchError(Exception):
    """The message names the file or setting at fault and the cause."""


class ConfigError(GazebenchError, ValueError):
    """A setting is unknown or impossible."""


class DataError(GazebenchError, ValueError):
    """Recordings cannot be read, or cannot serve the job."""


class MissingDataset(DataError):
    """A dataset's folder is absent or holds none of its files."""


class StoreError(GazebenchError):
    """A file cannot be written, is damaged, or is from a later release."""


class TrainingError(GazebenchError):
    """A model diverged."""
