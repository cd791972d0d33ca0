"""The filter library: sets that answer "no" or "maybe", in a few bits per key."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from .errors import InvalidError

if TYPE_CHECKING:
    from ._native import Bytes, StrPath


class Filter(_native.Filter):
    """An immutable filter. `bytes(f)` is its saved form, and `Filter(saved)` reads that."""

    @classmethod
    def build(
        cls,
        keys: Iterable[Bytes],
        kind: str = "blocked",
        *,
        bits_per_key: float | None = None,
        rate: float | None = None,
    ) -> Filter:
        """Size it by bits per key (10 by default), or for a false-positive rate."""
        if rate is None:
            bits_per_key = 10 if bits_per_key is None else bits_per_key
            if not 0 <= bits_per_key <= 64:
                raise InvalidError(f"bits_per_key is from 0 to 64, not {bits_per_key}")
        elif bits_per_key is not None:
            raise InvalidError("give bits_per_key or rate, not both")
        elif not 0 < rate < 1:
            raise InvalidError(f"rate is between 0 and 1, not {rate}")
        hashes = array("Q", map(_native.hash_key, keys)).tobytes()
        return cls(_native.build_filter(hashes, kind, bits_per_key or 0, rate or 0))

    @classmethod
    def load(cls, path: StrPath) -> Filter:
        """Read a file that `save` or `winnow filter build` wrote."""
        return cls(Path(path).read_bytes())

    def save(self, path: StrPath) -> None:
        Path(path).write_bytes(bytes(self))

    def __reduce__(self) -> tuple[type[Filter], tuple[bytes]]:
        return type(self), (bytes(self),)
