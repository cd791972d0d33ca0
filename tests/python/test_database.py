"""The package as a user meets it."""

import copy
import os
import pickle
import re
import shelve
import subprocess
import sys
import time
from collections.abc import Iterator, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas
import pytest
from wheel.wheelfile import WheelFile

import winnow

ROOT = Path(__file__).parents[2]
KEYS = [b"%05d" % i for i in range(3000)]


@pytest.fixture
def db(tmp_path: Path) -> Iterator[winnow.Database]:
    with winnow.open(tmp_path / "db") as opened:
        yield opened


def test_the_installed_package_has_its_types() -> None:
    package = Path(winnow.__file__).parent
    assert ROOT not in package.parents
    assert {"py.typed", "_native.pyi"} <= {path.name for path in package.iterdir()}
    assert f"winnow VERSION {winnow.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_the_stub_lists_the_native_methods() -> None:
    stub = Path(winnow.__file__).with_name("_native.pyi").read_text()
    classes = re.findall(r"^class (\w+).*\n((?:    .*\n)+)", stub, re.MULTILINE)
    assert len(classes) == 5
    for name, body in classes:
        actual = vars(getattr(winnow._native, name))
        assert set(re.findall(r"def (?!__)(\w+)", body)) == {n for n in actual if n[:2] != "__"}


def test_mapping(db: winnow.Database) -> None:
    assert isinstance(db, MutableMapping)
    assert not db
    db.update({b"b": b"2", b"": b""})
    db[bytearray(b"a")] = memoryview(b"1-1")[::2]
    assert db and len(db) == 3
    assert dict(db) == {b"": b"", b"a": b"11", b"b": b"2"}
    assert list(reversed(db)) == [b"b", b"a", b""]
    assert (db.get(b"z"), db.get(b"z", default=7), db.setdefault(b"b", b"3")) == (None, 7, b"2")
    assert db.pop(b"a") == b"11"
    for missing in (db.__getitem__, db.__delitem__):
        with pytest.raises(KeyError, match="b'a'"):
            missing(b"a")
    db.clear()
    assert dict(db) == {}


@pytest.mark.parametrize(
    ("wrong", "message"), [("k", r"not str.*\.encode\(\)"), (3, "not int"), ([1], "not list")]
)
def test_only_bytes_are_taken(db: winnow.Database, wrong: object, message: str) -> None:
    batch = db.write_batch()
    calls: list[Any] = [
        *(db.get, db.delete, db.explain, db.items, db.delete_range, db.compact, batch.delete),
        *(db.__getitem__, db.__contains__, db.__delitem__, winnow.Filter.build([]).__contains__),
        lambda key: db.put(key, b""),
        lambda value: db.put(b"", value),
        lambda key: db.keys(prefix=key),
        lambda key: db.multi_get([b"", key]),
        lambda value: batch.put(b"", value),
        lambda value: batch.expect(b"", value),
        lambda key: winnow.Filter.build([key]),
    ]
    for call in calls:
        with pytest.raises(TypeError, match=message):
            call(wrong)


def test_statuses_carry_the_message(db: winnow.Database, tmp_path: Path) -> None:
    with pytest.raises(winnow.LockedError, match="db is locked"):
        winnow.open(tmp_path / "db")
    with pytest.raises(winnow.StorageError, match="absent"):
        winnow.open(tmp_path / "absent", create=False)
    with pytest.raises(winnow.InvalidError, match="colour"):
        winnow.open(tmp_path / "new", colour="red")
    with pytest.raises(ValueError, match="null"):
        winnow.open(f"{tmp_path}/new\0er")
    with pytest.raises(winnow.InvalidError, match="64 KiB"):
        db[bytes(70_000)] = b""
    with pytest.raises(TypeError, match="every key"):
        db.delete_range()
    with (
        winnow.open(tmp_path / "db", read_only=True) as reader,
        pytest.raises(winnow.InvalidError, match="read-only"),
    ):
        reader[b"k"] = b""
    db.check_health()


def test_a_scan_gives_all_that_precedes_damage(db: winnow.Database, tmp_path: Path) -> None:
    db.update((key, key * 20) for key in KEYS)
    db.flush()
    db.close()
    (table,) = tmp_path.glob("db/*.table")
    with table.open("r+b") as file:
        file.seek(table.stat().st_size // 2)
        file.write(b"damage")
    with winnow.open(tmp_path / "db", read_only=True) as damaged:
        seen: list[bytes] = []
        scan = damaged.values()
        for _ in range(2):
            with pytest.raises(winnow.CorruptError, match=table.name):
                seen.extend(scan)
        assert len(seen) > 1000 and seen == [key * 20 for key in KEYS[: len(seen)]]
        with pytest.raises(winnow.CorruptError):
            damaged[KEYS[len(seen)]]


def test_scans_span_chunks(db: winnow.Database) -> None:
    rows = [(key, key * (40_000 if i % 1000 == 7 else i % 30)) for i, key in enumerate(KEYS)]
    db.update(rows)
    assert list(db.items()) == rows
    assert list(db.items(reverse=True)) == rows[::-1]


def test_a_batch_is_dropped_if_its_block_raises(db: winnow.Database) -> None:
    with pytest.raises(ZeroDivisionError), db.write_batch() as batch:
        batch.put(b"k", b"v")
        raise ZeroDivisionError
    assert not db and len(batch) == 0
    with pytest.raises(winnow.ConflictError), batch:
        batch.expect(b"k", b"v")
    batch.put(b"other", b"v")
    assert len(batch) == 1 and batch.nbytes > 6
    batch.write()
    assert dict(db) == {b"other": b"v"} and len(batch) == 0


def test_expectations_make_a_counter_exact(db: winnow.Database) -> None:
    def increment(_: int) -> None:
        while True:
            old = db.get(b"n")
            try:
                with db.write_batch() as batch:
                    batch.expect(b"n", old)
                    batch.put(b"n", b"%d" % (int(old or 0) + 1))
                return
            except winnow.ConflictError:
                pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(1000)))
    assert db[b"n"] == b"1000"


def test_expiry(db: winnow.Database) -> None:
    now = time.time()
    batch = db.write_batch()
    writers: dict[bytes, winnow.Database | winnow.Batch] = {b"db": db, b"batch": batch}
    for name, writer in writers.items():
        writer.put(name + b" kept 1", b"", ttl=600)
        writer.put(name + b" kept 2", b"", expires_at=now + 600)
        writer.put(name + b" kept 3", b"", ttl=float("inf"))
        writer.put(name + b" gone 1", b"", ttl=0)
        writer.put(name + b" gone 2", b"", expires_at=now - 1)
        writer.put(name + b" gone 3", b"", expires_at=-1)
        with pytest.raises(ValueError, match="not both"):
            writer.put(b"", b"", ttl=1, expires_at=now)
        with pytest.raises(ValueError, match="NaN"):
            writer.put(b"", b"", ttl=float("nan"))
    batch.write()
    assert [key.split()[1] for key in db] == [b"kept"] * 6


def test_checkpoint_and_shelf(db: winnow.Database, tmp_path: Path) -> None:
    shelf: shelve.Shelf[list[int]] = shelve.Shelf(db, writeback=True)
    with shelf:
        shelf["größe"] = [1]
        shelf["größe"].append(2)
        db.checkpoint(tmp_path / "copy")
    assert db.closed
    for name, value in (("db", [1, 2]), ("copy", [1])):
        shelf = shelve.Shelf(winnow.open(tmp_path / name))
        with shelf:
            assert dict(shelf) == {"größe": value}


def test_pandas_takes_the_reports(db: winnow.Database) -> None:
    db.update((key, b"") for key in KEYS)
    db.compact()
    db.refilter(filter="ribbon", filter_bits=7.5)
    assert db.multi_get(key + b"x" for key in KEYS[:100]) == [None] * 100
    assert pandas.Series(db.stats())["probes"] == 100
    assert pandas.DataFrame(db.levels())["keys"].sum() == len(KEYS)
    tables = pandas.DataFrame(db.tables())
    assert tables[["filter", "smallest"]].values.tolist() == [["ribbon", KEYS[0]]]
    assert 7 < tables["filter_bits_per_key"][0] < 8
    explained = db.explain(KEYS[5])
    assert explained["outcome"] == "found"
    assert pandas.DataFrame(explained["steps"])["source"].iloc[-1] == "table"
    assert db.options()["filter_bits"] == "7.5"


def test_blocking_calls_release_the_gil(db: winnow.Database, tmp_path: Path) -> None:
    """With a switch interval of minutes, the other thread runs only if a call lets it."""
    db.update((key, key) for key in KEYS)
    fresh = (tmp_path / str(i) for i in range(10**6))
    calls: list[Any] = [
        *(db.sync, db.flush, db.settle, db.compact, db.refilter, db.write_batch().write),
        lambda: db.put(b"k", b"v"),
        lambda: db.delete(b"k"),
        lambda: db.get(b"k"),
        lambda: db.multi_get(KEYS),
        lambda: next(db.items()),
        lambda: db.checkpoint(next(fresh)),
        lambda: winnow.Filter.build(KEYS),
    ]
    interval = sys.getswitchinterval()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        sys.setswitchinterval(300)
        try:
            for call in calls:
                other = pool.submit(int)
                patience = time.monotonic() + 30
                while not other.done():
                    assert time.monotonic() < patience, f"{call} keeps the GIL"
                    call()
        finally:
            sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", sorted(set(winnow.FILTER_KINDS) - {"none"}))
def test_filters(kind: str, tmp_path: Path) -> None:
    built = winnow.Filter.build(iter(KEYS), kind, rate=0.02)
    built.save(tmp_path / "f")
    loaded = winnow.Filter.load(tmp_path / "f")
    assert bytes(built) == bytes(pickle.loads(pickle.dumps(loaded))) == bytes(copy.copy(loaded))
    assert loaded.stats()["kind"] == kind and loaded.stats()["predicted_rate"] <= 0.02
    assert all(key in loaded for key in KEYS)
    assert sum(key + b"x" in loaded for key in KEYS) < 0.03 * len(KEYS)


def test_filters_refuse_bad_input() -> None:
    assert winnow.Filter.build(KEYS, bits_per_key=16).stats()["bytes"] // 100 == 59
    with pytest.raises(winnow.CorruptError):
        winnow.Filter(bytes(winnow.Filter.build(KEYS))[:-1])
    sizes: list[Any] = [{"rate": 0}, {"bits_per_key": 65}, {"rate": 0.1, "bits_per_key": 9}]
    for wrong in [*sizes, {"rate": 1e-30}, {"kind": "x"}]:
        with pytest.raises(winnow.InvalidError, match=next(iter(wrong))):
            winnow.Filter.build(KEYS, **wrong)


def run(directory: Path, *arguments: str) -> str:
    env = {**os.environ, "TMPDIR": str(directory)}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=directory, env=env, text=True, timeout=120)


def test_the_examples_of_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names: dict[str, Any] = {}
    for block in blocks[:-1]:
        exec(block, names)
    assert len(blocks) > 3 and len(blocks[-1].splitlines()) == 10
    wasted = [float(line.split()[1]) for line in run(tmp_path, "-c", blocks[-1]).splitlines()]
    assert len(wasted) > 4 and wasted == sorted(wasted, reverse=True)
    assert wasted[0] > 0.9 and wasted[-1] < 0.005


def test_a_wheel_is_built_without_the_wheel_package(tmp_path: Path) -> None:
    """Nothing is compiled here. WheelFile checks each file against the wheel's RECORD."""
    script = f"""import os, runpy, sys
sys.modules["wheel"] = None
os.environ.update(CC="true", LDSHARED="true")
os.chdir({str(ROOT / "tools/python")!r})
runpy.run_path("setup.py")"""
    out = str(tmp_path)
    run(tmp_path, "-c", script, "build", "-b", out, "egg_info", "-e", out, "bdist_wheel", "-d", out)
    with WheelFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = {Path(name).name: wheel.read(name) for name in wheel.namelist()}
    assert {"database.py", "_native.pyi", "py.typed", "WHEEL"} <= set(files)
    assert b"Name: winnow" in files["METADATA"]


def test_the_benchmark_runs(tmp_path: Path) -> None:
    lines = run(tmp_path, str(ROOT / "bench/python/compare.py"), "--keys=500", "--rounds=1")
    assert re.findall(r"^(\w+)(?: +\d+){4}$", lines, re.MULTILINE) == [
        "winnow",
        "plyvel",
        "sqlite3",
    ]
