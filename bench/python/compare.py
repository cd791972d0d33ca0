"""Times put, get and scan from Python: winnow beside plyvel (LevelDB) and sqlite3.

Each store gets the same random 16-byte keys and 100-byte values, half of which compress, and a
64 MiB cache. Both LSM trees have a 64 MiB memtable and 10 bits of filter per key. Every put, or
batch of 1,000, is committed but not synced. Reads follow a compaction and a reopening.
"""

import argparse
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import plyvel

import winnow

Rows = list[tuple[bytes, bytes]]
MEMORY = 64 << 20
BATCH = 1000


class Tree:
    """winnow and plyvel have the same calls, but for these three."""

    db: Any
    compact: Callable[[], object]
    scan: Callable[[], Iterable[tuple[bytes, bytes]]]

    def put(self, rows: Rows) -> None:
        for key, value in rows:
            self.db.put(key, value)

    def batch(self, rows: Rows) -> None:
        for first in range(0, len(rows), BATCH):
            with self.db.write_batch() as batch:
                for key, value in rows[first : first + BATCH]:
                    batch.put(key, value)

    def get(self, rows: Rows) -> int:
        return sum(self.db.get(key) == value for key, value in rows)


class Winnow(Tree):
    def __init__(self, path: str) -> None:
        self.db = winnow.open(path, cache_size=MEMORY, memtable_size=MEMORY, filter_bits=10)
        self.compact, self.scan = self.db.compact, self.db.items


class Plyvel(Tree):
    def __init__(self, path: str) -> None:
        sizes = {"lru_cache_size": MEMORY, "write_buffer_size": MEMORY, "bloom_filter_bits": 10}
        self.db = plyvel.DB(path, create_if_missing=True, **sizes)
        self.compact = partial(self.db.compact_range, start=b"", stop=b"\xff" * 17)
        self.scan = self.db.iterator


class Sqlite3:
    PUT = "INSERT OR REPLACE INTO kv VALUES (?, ?)"

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(f"{path}/db", isolation_level=None)
        self.db.executescript(f"""
            PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            PRAGMA cache_size = -{MEMORY >> 10};
            CREATE TABLE IF NOT EXISTS kv (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID""")
        self.execute = self.db.cursor().execute
        self.compact = partial(self.execute, "VACUUM")
        self.scan = partial(self.execute, "SELECT key, value FROM kv ORDER BY key")

    def put(self, rows: Rows) -> None:
        for row in rows:
            self.execute(self.PUT, row)

    def batch(self, rows: Rows) -> None:
        for first in range(0, len(rows), BATCH):
            self.execute("BEGIN")
            self.db.executemany(self.PUT, rows[first : first + BATCH])
            self.execute("COMMIT")

    def get(self, rows: Rows) -> int:
        query = "SELECT value FROM kv WHERE key = ?"
        return sum(self.execute(query, (key,)).fetchone()[0] == value for key, value in rows)


def count(rows: Iterable[tuple[bytes, bytes]]) -> int:
    return sum(1 for _key, _value in rows)


def measure(kind: Callable[[str], Tree | Sqlite3], rows: Rows, shuffled: Rows) -> list[float]:
    """Thousands of keys a second, for put, batch, get and scan."""
    rates = []

    def timed(work: Callable[[], int | None]) -> None:
        began = time.perf_counter()
        right = work()
        rates.append(len(rows) / (time.perf_counter() - began) / 1000)
        if right not in (None, len(rows)):
            raise SystemExit(f"{kind.__name__} gave {right} of {len(rows)} rows")

    with tempfile.TemporaryDirectory() as path:
        store = kind(path)
        timed(lambda: store.put(rows))
        store.db.close()
    with tempfile.TemporaryDirectory() as path:
        store = kind(path)
        timed(lambda: store.batch(rows))
        store.compact()
        store.db.close()
        store = kind(path)
        timed(lambda: store.get(shuffled))
        timed(lambda: count(store.scan()))
        store.db.close()
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Files go under $TMPDIR.")
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    if min(asked.keys, asked.rounds) < 1:
        parser.error("--keys and --rounds must be at least 1")
    chance = random.Random(1)
    rows = [(chance.randbytes(16), chance.randbytes(50) * 2) for _ in range(asked.keys)]
    shuffled = chance.sample(rows, len(rows))
    kinds: list[Callable[[str], Tree | Sqlite3]] = [Winnow, Plyvel, Sqlite3]
    rounds = [[measure(kind, rows, shuffled) for kind in kinds] for _ in range(asked.rounds)]
    print(f"Thousands of keys a second: {asked.keys} keys, median of {asked.rounds} rounds")
    print(f"{'':8}{'put':>8}{'batch':>8}{'get':>8}{'scan':>8}")
    for i, kind in enumerate(kinds):
        medians = map(statistics.median, zip(*(rates[i] for rates in rounds), strict=True))
        print(f"{kind.__name__.lower():8}" + "".join(f"{rate:8.0f}" for rate in medians))


if __name__ == "__main__":
    main()
