"""One exception for each status of the engine. Each carries the engine's message."""


class Error(Exception):
    """The base of winnow's exceptions."""


class InvalidError(Error, ValueError):
    """A bad argument or option, a passed limit, or a write when read-only."""


class ClosedError(Error, ValueError):
    """The database, snapshot or iterator is closed, or was opened before a fork."""


class StorageError(Error, OSError):
    """The system refused: a full disk, no such database, no permission."""


class CorruptError(Error):
    """A file is damaged or missing."""


class LockedError(Error):
    """Another handle has the database open for writing."""


class NoMemoryError(Error, MemoryError):
    """An allocation failed."""


class UnsupportedError(Error):
    """A newer format version, or io="direct" where it cannot work."""


class ConflictError(Error):
    """An expectation of a batch failed, and nothing was written."""


# Indexed by winnow_status. The first two are no failures.
BY_STATUS = (
    Error,
    Error,
    InvalidError,
    StorageError,
    CorruptError,
    LockedError,
    NoMemoryError,
    UnsupportedError,
    ConflictError,
)
