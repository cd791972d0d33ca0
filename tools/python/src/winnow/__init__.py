"""winnow: an embeddable LSM-tree key-value store. Start with `winnow.open`."""

from ._native import FILTER_KINDS, VERSION, Iterator
from .database import Batch, Database, Snapshot, open
from .errors import (
    ClosedError,
    ConflictError,
    CorruptError,
    Error,
    InvalidError,
    LockedError,
    NoMemoryError,
    StorageError,
    UnsupportedError,
)
from .filter import Filter

__version__ = VERSION
__all__ = [
    "FILTER_KINDS",
    "Batch",
    "ClosedError",
    "ConflictError",
    "CorruptError",
    "Database",
    "Error",
    "Filter",
    "InvalidError",
    "Iterator",
    "LockedError",
    "NoMemoryError",
    "Snapshot",
    "StorageError",
    "UnsupportedError",
    "open",
]
