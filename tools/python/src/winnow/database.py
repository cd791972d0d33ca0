"""Databases, snapshots and batches: Python's protocols over the calls of `_native`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping
from typing import TYPE_CHECKING, NoReturn, TypeVar

from . import _native
from ._native import Iterator, as_bytes

if TYPE_CHECKING:
    from ._native import Bytes, Row, StrPath

    Bound = Bytes | None

Option = str | int | float | bool
ReaderT = TypeVar("ReaderT", bound="Reader")


def open(path: StrPath, **options: Option) -> Database:
    """Open the database in a directory, or create it. The options are the engine's."""
    return Database(path, **options)


def _as_text(options: Mapping[str, Option]) -> list[tuple[str, str]]:
    return [
        (name, str(v).lower() if isinstance(v, bool) else str(v)) for name, v in options.items()
    ]


def _bounds(start: Bound, stop: Bound, prefix: Bound) -> tuple[Bound, Bound]:
    """Narrow [start, stop) to the keys that have the prefix."""
    if prefix is None:
        return start, stop
    prefix = as_bytes(prefix)
    start = prefix if start is None else max(prefix, as_bytes(start))
    if stem := prefix.rstrip(b"\xff"):
        after = stem[:-1] + bytes([stem[-1] + 1])
        stop = after if stop is None else min(after, as_bytes(stop))
    return start, stop if stop is None else max(start, as_bytes(stop))


def _of_kind(kind: str, rows: list[tuple[str, Row]]) -> list[Row]:
    return [row for row_kind, row in rows if row_kind == kind]


class Reader(_native.Reader, Mapping[bytes, bytes]):
    """What a database and a snapshot have in common: a mapping, in the order of its keys."""

    def items(  # type: ignore[override]
        self, start: Bound = None, stop: Bound = None, prefix: Bound = None, reverse: bool = False
    ) -> Iterator[tuple[bytes, bytes]]:
        """Iterate over [start, stop) as it is now, whatever is written later."""
        return self._iterate(*_bounds(start, stop, prefix), reverse, True, True)

    def keys(  # type: ignore[override]
        self, start: Bound = None, stop: Bound = None, prefix: Bound = None, reverse: bool = False
    ) -> Iterator[bytes]:
        return self._iterate(*_bounds(start, stop, prefix), reverse, True, False)

    def values(  # type: ignore[override]
        self, start: Bound = None, stop: Bound = None, prefix: Bound = None, reverse: bool = False
    ) -> Iterator[bytes]:
        return self._iterate(*_bounds(start, stop, prefix), reverse, False, True)

    def multi_get(self, keys: Iterable[Bytes]) -> list[bytes | None]:
        """Get many keys as of one moment, with None for those that are absent."""
        return self._multi_get(tuple(map(as_bytes, keys)))

    def explain(self, key: Bytes) -> Row:
        """The outcome of one lookup, with a row for each memtable and table under "steps"."""
        rows = self._explain(key)
        return {**rows[0][1], "steps": _of_kind("step", rows)}

    def __iter__(self) -> Iterator[bytes]:
        return self.keys()

    def __reversed__(self) -> Iterator[bytes]:
        return self.keys(reverse=True)

    def __len__(self) -> int:
        """Count the keys, by a scan."""
        return sum(1 for _ in self.keys())

    def __bool__(self) -> bool:
        return next(self.keys(), None) is not None

    def __enter__(self: ReaderT) -> ReaderT:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an open database cannot be pickled or copied: pass its path")


class Snapshot(Reader):
    """The database as it was at one moment, until this is closed."""


class Database(_native.Database, Reader, MutableMapping[bytes, bytes]):
    """A mutable mapping of bytes that any number of threads may share."""

    def __init__(self, path: StrPath, **options: Option) -> None:
        super().__init__(path, _as_text(options))

    def __setitem__(self, key: Bytes, value: Bytes) -> None:
        self.put(key, value)

    def __delitem__(self, key: Bytes) -> None:
        if key not in self:
            raise KeyError(key)
        self.delete(key)

    def delete_range(
        self, start: Bound = None, stop: Bound = None, prefix: Bound = None, *, sync: bool = False
    ) -> None:
        """Delete [start, stop) in one small write."""
        with self.write_batch(sync=sync) as batch:
            batch.delete_range(start, stop, prefix)

    def clear(self) -> None:
        self.delete_range(b"")

    def write_batch(self, *, sync: bool = False) -> Batch:
        return Batch(self, sync=sync)

    def snapshot(self) -> Snapshot:
        return Snapshot(self)

    def compact(self, start: Bound = None, stop: Bound = None, prefix: Bound = None) -> None:
        """Merge all that overlaps [start, stop) into the last run, dropping dead data."""
        self._compact(*_bounds(start, stop, prefix))

    def refilter(self, **options: Option) -> None:
        """Rebuild every filter with these filter options, and rewrite no table."""
        self._refilter(_as_text(options))

    def stats(self) -> Row:
        """The counters and sizes of the whole database."""
        return self._stats()[0][1]

    def levels(self) -> list[Row]:
        """The counters and sizes of each level."""
        return _of_kind("level", self._stats())

    def tables(self) -> list[Row]:
        """Every table with its filter and counters, newest run first."""
        return _of_kind("table", self._tables())

    def options(self) -> Row:
        """The options in force, as text."""
        return _of_kind("options", self._stats())[0]


class Batch(_native.Batch):
    """Writes that take effect all or none. A `with` block writes them, unless it raises."""

    def __init__(self, database: Database, *, sync: bool = False) -> None:
        self._database = database
        self._sync = sync

    def delete_range(self, start: Bound = None, stop: Bound = None, prefix: Bound = None) -> None:
        if start is None and stop is None and prefix is None:
            raise TypeError("delete_range needs start, stop or prefix; start=b'' is every key")
        self._delete_range(*_bounds(start, stop, prefix))

    def write(self) -> None:
        """Commit the batch, which is then empty."""
        self._write(self._database, self._sync)

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        try:
            if raised is None:
                self.write()
        finally:
            self.clear()
