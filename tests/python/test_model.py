"""A database behaves as a dict does, and its snapshots and iterators as copies of that dict."""

import tempfile
from collections.abc import Iterator
from typing import Any

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import winnow

# Few enough to collide, with the bytes at which a prefix's upper bound carries.
keys = st.sampled_from([b"", b"\0", b"a", b"a\0", b"ab", b"a\xff", b"a\xff\xff", b"b", b"\xff"])
values = st.sampled_from([b"", b"1", b"2", b"long" * 300])
ranges = st.tuples(st.none() | keys, st.none() | keys, st.none() | keys)
Range = tuple[bytes | None, bytes | None, bytes | None]


def within(key: bytes, start: bytes | None, stop: bytes | None, prefix: bytes | None) -> bool:
    return key >= (start or b"") and (stop is None or key < stop) and key.startswith(prefix or b"")


class Model(RuleBasedStateMachine):
    def __init__(self) -> None:
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.model = {b"": b"1", b"a": b"2", b"a\xff": b"", b"b": b"1", b"\xff": b"2"}
        self.open()
        self.db.update(self.model)

    def open(self) -> None:
        self.db = winnow.open(self.directory.name, background_threads=0)
        self.snapshots: list[tuple[winnow.Snapshot, dict[bytes, bytes]]] = []
        self.scans: list[tuple[Iterator[Any], list[Any]]] = []

    def close(self) -> None:
        for reader, model in [(self.db, self.model), *self.snapshots]:
            assert dict(reader.items()) == model and len(reader) == len(model)
        for scan, expected in self.scans:
            assert list(scan) == expected
        self.db.close()

    def teardown(self) -> None:
        with self.directory:
            self.close()

    @rule()
    def reopen(self) -> None:
        self.close()
        self.open()

    @rule(key=keys, value=values, expired=st.booleans())
    def put(self, key: bytes, value: bytes, expired: bool) -> None:
        self.db.put(key, value, expires_at=1 if expired else None)
        self.model[key] = value
        if expired:
            del self.model[key]

    @rule(key=keys)
    def pop(self, key: bytes) -> None:
        assert self.db.pop(key, None) == self.model.pop(key, None)

    @rule(bounds=ranges)
    def delete_range(self, bounds: Range) -> None:
        start, stop, prefix = bounds[0] or b"", bounds[1], bounds[2]
        if prefix is None and stop is not None and start > stop:
            with pytest.raises(ValueError):
                self.db.delete_range(start, stop)
        else:
            self.db.delete_range(start, stop, prefix)
        self.model = {k: v for k, v in self.model.items() if not within(k, *bounds)}

    @rule(writes=st.lists(st.tuples(keys, st.none() | values)), key=keys, value=st.none() | values)
    def batch(
        self, writes: list[tuple[bytes, bytes | None]], key: bytes, value: bytes | None
    ) -> None:
        batch = self.db.write_batch()
        batch.expect(key, value)
        for k, v in writes:
            batch.delete(k) if v is None else batch.put(k, v)
        if self.model.get(key) != value:
            with pytest.raises(winnow.ConflictError):
                batch.write()
        else:
            batch.write()
            self.model = {k: v for k, v in (self.model | dict(writes)).items() if v is not None}

    @rule(compact=st.booleans())
    def reshape(self, compact: bool) -> None:
        self.db.compact() if compact else self.db.flush()

    @rule()
    def snapshot(self) -> None:
        self.snapshots.append((self.db.snapshot(), dict(self.model)))

    @rule(wanted=st.lists(keys), bounds=ranges, reverse=st.booleans())
    def read(self, wanted: list[bytes], bounds: Range, reverse: bool) -> None:
        for reader, model in [(self.db, self.model), *self.snapshots]:
            expected = [model.get(key) for key in wanted]
            assert reader.multi_get(wanted) == [reader.get(key) for key in wanted] == expected
            rows = sorted(
                (row for row in model.items() if within(row[0], *bounds)), reverse=reverse
            )
            assert list(reader.keys(*bounds, reverse)) == [key for key, _ in rows]
            assert list(reader.values(*bounds, reverse)) == [value for _, value in rows]
            self.scans.append((reader.items(*bounds, reverse), rows))


def test_against_a_dict() -> None:
    run_state_machine_as_test(
        seed(1)(Model),
        settings=settings(
            max_examples=40,
            stateful_step_count=25,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
