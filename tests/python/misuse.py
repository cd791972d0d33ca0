"""Ways in which Python code might crash the process. `misuse.py NAME` tries one, in a process
and a directory of its own, and must exit with 0 and print nothing."""

import atexit
import contextlib
import copy
import gc
import os
import pickle
import resource
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import winnow

CASES: dict[str, Callable[[], None]] = {}
KEYS = [b"%04d" % i for i in range(1000)]
Call = Callable[[], object]
kept: list[object] = []


def case(function: Callable[[], None]) -> Callable[[], None]:
    CASES[function.__name__] = function
    return function


@contextlib.contextmanager
def raises(expected: type[Exception], message: str = "") -> Iterator[None]:
    try:
        yield
    except expected as error:
        assert message in str(error), error
    else:
        raise AssertionError(f"no {expected.__name__}")


def filled(path: str = "db") -> winnow.Database:
    db = winnow.open(path)
    with db.write_batch() as batch:
        for key in KEYS:
            batch.put(key, key)
    db.flush()
    return db


def reads(reader: winnow.Database | winnow.Snapshot) -> list[Call]:
    return [
        lambda: reader[KEYS[0]],
        lambda: KEYS[0] in reader,
        lambda: reader.multi_get(KEYS),
        lambda: reader.explain(KEYS[0]),
        lambda: list(reader.items()),
    ]


def uses(db: winnow.Database) -> list[Call]:
    return [
        *reads(db),
        *(db.stats, db.tables, db.snapshot, db.check_health, db.write_batch().write),
        *(db.sync, db.flush, db.settle, db.compact, db.refilter),
        lambda: db.put(b"k", b"v", sync=True),
        lambda: db.delete(b"k"),
        lambda: db.delete_range(prefix=b"k"),
    ]


def all_raise(calls: list[Call], message: str) -> None:
    for call in calls:
        with raises(winnow.ClosedError, message):
            call()


def close_all(*things: winnow.Database | winnow.Snapshot | winnow.Iterator[Any]) -> None:
    for thing in things:
        thing.close()


def together(*calls: Call) -> None:
    threads = [threading.Thread(target=call) for call in calls]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def repeat_until_closed(calls: list[Call]) -> list[threading.Thread]:
    """Starts a daemon thread for each call, and returns when all have made it once."""
    started = threading.Barrier(len(calls) + 1)

    def repeat(call: Call) -> None:
        call()
        started.wait()
        with raises(winnow.ClosedError):
            while True:
                call()

    sys.setswitchinterval(1e-4)
    threads = [threading.Thread(target=repeat, args=[call], daemon=True) for call in calls]
    for thread in threads:
        thread.start()
    started.wait()
    return threads


@case
def use_after_close() -> None:
    db = filled()
    snapshot, scan, unstarted = db.snapshot(), db.items(), db.keys()
    next(scan), next(scan)
    db.close()
    all_raise(
        [*uses(db), *reads(snapshot), scan.__next__, unstarted.__next__], "database is closed"
    )
    all_raise([lambda: db.checkpoint("copy")], "database is closed")
    close_all(db, snapshot, scan)
    winnow.open("db").close()


@case
def readers_close_alone() -> None:
    db = filled()
    with db.snapshot() as snapshot, db.items() as scan:
        survivor = snapshot.keys()
    all_raise([*reads(snapshot), scan.__next__], "snapshot or iterator is closed")
    assert list(survivor) == list(db) == KEYS and list(survivor) == []


@case
def readers_outlive_the_database_object() -> None:
    db = filled()
    snapshot, scan = db.snapshot(), db.keys()
    del db
    assert list(scan) == list(snapshot) == KEYS
    del scan, snapshot
    winnow.open("db").close()


@case
def close_from_other_threads() -> None:
    def close_and_look(db: winnow.Database) -> None:
        db.close()
        with reopening:
            winnow.open("db").close()

    reopening = threading.Lock()
    for _ in range(3):
        db = filled()
        threads = repeat_until_closed([*uses(db), *reads(db.snapshot())])
        together(*[partial(close_and_look, db)] * 3)
        for thread in threads:
            thread.join()


@case
def close_a_snapshot_in_use() -> None:
    db = filled()
    for _ in range(10):
        snapshot = db.snapshot()
        threads = repeat_until_closed(reads(snapshot))
        snapshot.close()
        for thread in threads:
            thread.join()


@case
def share_an_iterator() -> None:
    def drain() -> None:
        while True:
            try:
                seen.append(next(scan))
            except (StopIteration, winnow.ClosedError):
                return
            except winnow.InvalidError as error:
                assert "another thread" in str(error)
                time.sleep(0)

    db = filled()
    for _ in range(20):
        seen: list[bytes] = []
        scan = db.keys()
        together(drain, drain, drain)
        assert sorted(seen) == KEYS
        scan = db.keys()
        together(drain, scan.close, drain)


@case
def share_a_batch() -> None:
    def retry(call: Call) -> None:
        while True:
            with contextlib.suppress(winnow.InvalidError):
                call()
                return
            time.sleep(0)

    def work(name: bytes) -> None:
        for key in KEYS[:300]:
            retry(partial(batch.put, name + key, bytes(1000)))
            retry(batch.write)

    db = winnow.open("db")
    batch = db.write_batch()
    together(*(partial(work, name) for name in (b"a", b"b", b"c")))
    assert len(db) == 900


@case
def resize_buffers_in_use() -> None:
    db = winnow.open("db", memtable_size="1MiB")
    data = bytearray(b"x")
    threads = repeat_until_closed(
        [lambda: db.put(data, data), lambda: db.multi_get([data] * 9), lambda: db.get(data)]
    )
    for i in range(300):
        data[:] = bytes([i % 256]) * (50_000 if i % 2 else 1)
        time.sleep(0)
    assert all(key == value and key == key[:1] * len(key) for key, value in db.items())
    db.close()
    for thread in threads:
        thread.join()


@case
def close_while_arguments_are_converted() -> None:
    class Closer:
        def __bool__(self) -> bool:
            db.close()
            return True

        def __float__(self) -> float:
            return float(bool(self))

        def __fspath__(self) -> str:
            return str(bool(self))

    closer: Any = Closer()
    calls: list[Call] = [
        lambda: db.put(b"k", b"v", sync=closer),
        lambda: db.put(b"k", b"v", ttl=closer),
        lambda: db.items(reverse=closer),
        lambda: db.write_batch(sync=closer).write(),
        lambda: db.multi_get(key for key in KEYS if closer),
        lambda: db.checkpoint(closer),
    ]
    for call in calls:
        db = winnow.open("db")
        all_raise([call], "database is closed")


@case
def finalizers_run_inside_calls() -> None:
    class Garbage:
        def __init__(self, action: Call) -> None:
            self.action, self.cycle = action, self

        def __del__(self) -> None:
            with contextlib.suppress(winnow.Error):
                self.action()

    def meddle() -> None:
        next(scan, None)
        close_all(scan, snapshot, db)

    filled().close()
    for allocations in range(1, 60):
        db = winnow.open("db", read_only=True)
        snapshot, scan = db.snapshot(), db.items()
        gc.collect(0)
        gc.set_threshold(allocations)
        Garbage(meddle)
        with contextlib.suppress(winnow.ClosedError):
            with contextlib.suppress(winnow.InvalidError):
                snapshot.get(bytes(70_000))
            rows = [db.tables(), snapshot.explain(b""), snapshot.multi_get(KEYS), *scan]
            assert rows
        gc.collect()
        assert db.closed


@case
def cycles_are_collected() -> None:
    db: Any = filled()
    db.own = [db, db.items(), db.snapshot(), db.write_batch()]
    kept.append(weakref.ref(db, kept.append))
    del db
    gc.collect()
    winnow.open("db").close()


@case
def init_twice_or_never() -> None:
    db: Any = filled()
    snapshot = db.snapshot()
    with raises(winnow.InvalidError, "twice"):
        db.__init__("other")
    with raises(winnow.InvalidError, "twice"):
        snapshot.__init__(db)
    with raises(winnow.InvalidError, "twice"):
        winnow.Snapshot.__init__(db, db)
    blank: Any = winnow.Database.__new__(winnow.Database)
    all_raise([*uses(blank), *reads(winnow.Snapshot.__new__(winnow.Snapshot))], "never opened")
    blank.close()
    batch = winnow.Batch.__new__(winnow.Batch)
    batch.put(b"k", b"v")
    with raises(AttributeError):
        batch.write()
    kinds: list[Any] = [winnow.Database, winnow.Batch, winnow.Filter, winnow.Iterator]
    for kind in kinds:
        with raises(TypeError):
            object.__new__(kind)
    for kind in kinds[2:]:
        with raises(TypeError):
            kind()

    def init(path: str) -> None:
        with contextlib.suppress(winnow.InvalidError):
            blank.__init__(path)

    together(partial(init, "a"), partial(init, "b"))
    blank.close()
    close_all(winnow.open("a"), winnow.open("b"))


@case
def subclasses() -> None:
    class Undead(winnow.Database):
        def __del__(self) -> None:
            kept.append(self)

    class Both(winnow.Snapshot, winnow.Database):
        pass

    class Nosy(winnow.Filter):
        def __del__(self) -> None:
            assert b"k" in self

    Undead("undead").put(b"k", b"v")
    assert kept == [{b"k": b"v"}]
    db = filled()
    both: Any = Both.__new__(Both)
    winnow.Snapshot.__init__(both, db)
    for call in uses(both):
        call()
    both.close()
    assert list(db) == KEYS
    Nosy.build([b"k"])
    with raises(winnow.CorruptError):
        Nosy(b"")


@case
def pickle_and_copy() -> None:
    db = filled()
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    ways: list[Any] = [
        copy.copy,
        copy.deepcopy,
        *(partial(pickle.dumps, protocol=p) for p in protocols),
    ]
    for thing in (db, db.snapshot(), db.items(), db.write_batch()):
        for way in ways:
            with raises(TypeError):
                way(thing)


@case
def fork_beside_busy_threads() -> None:
    db = filled()
    snapshot, scan = db.snapshot(), db.keys()
    threads = repeat_until_closed(uses(db))
    if (child := os.fork()) == 0:
        all_raise([*uses(db), *reads(snapshot), scan.__next__], "fork")
        close_all(db, snapshot, scan)
        with raises(winnow.LockedError):
            winnow.open("db")
        with filled("child") as own:
            assert list(own) == KEYS
        return
    assert os.waitpid(child, 0)[1] == 0
    assert list(scan) == KEYS
    db.close()
    for thread in threads:
        thread.join()


@case
def exit_with_all_open() -> None:
    db = filled()
    kept.extend([db, db.snapshot(), db.items(), db.write_batch(), kept])
    atexit.register(db.put, b"k", b"v")


@case
def exit_beside_daemon_threads() -> None:
    db = filled()
    repeat_until_closed([*uses(db), *reads(db.snapshot())])


@case
def close_after_daemon_threads_have_stopped() -> None:
    class Closer:
        def __del__(self) -> None:
            db.close()

    db = filled()
    repeat_until_closed(uses(db))
    vars(sys)["closer"] = Closer()  # the last module to be cleared


@case
def smallest_thread_stack() -> None:
    def work() -> None:
        with filled() as db:
            for call in uses(db):
                call()
            db.checkpoint("copy")
        with winnow.open("db", background_threads=0) as db:
            for call in uses(db):
                call()
        for kind in set(winnow.FILTER_KINDS) - {"none"}:
            assert KEYS[0] in winnow.Filter.build(KEYS, kind, rate=0.01)

    threading.stack_size(32 << 10)
    together(work)


@case
def out_of_memory() -> None:
    db = winnow.open("db", background_threads=0, memtable_size="1GiB")
    db.update({b"a": b"", b"b": bytes(40 << 20), b"c": b""})
    scan = db.items()
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), unlimited[1]))
    assert next(scan) == (b"a", b"")
    calls: list[Call] = [scan.__next__, lambda: db[b"b"], lambda: db.multi_get([b"a", b"b"])]
    for call in calls:
        with raises(MemoryError):
            call()
    resource.setrlimit(resource.RLIMIT_AS, unlimited)
    assert [key for key, _ in scan] == [b"b", b"c"]


if __name__ == "__main__":
    CASES[sys.argv[1]]()
