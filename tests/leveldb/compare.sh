#!/usr/bin/env bash
# compare.sh LEVELDB_PROGRAM WINNOW_PROGRAM: both must print the same transcript.
set -euo pipefail
seed=${WINNOW_TEST_SEED:-1}
work=$(mktemp -d)
trap 'status=$?; rm -rf "$work"; ((status == 0)) || echo "repeat with WINNOW_TEST_SEED=$seed"' EXIT

# Each act is a process of its own. `abandon` exits with the database open, so it leaks.
record() (
    mkdir "$work/$1"
    cd "$work/$1"
    "$2" random "$seed"
    "$2" set-pieces
    ASAN_OPTIONS=detect_leaks=0 "$2" abandon
    "$2" resume
) >"$work/$1.txt"

# LevelDB's own leaks are not under test.
ASAN_OPTIONS=detect_leaks=0 record leveldb "$1"
record winnow "$2"

# The two did run on different engines.
test ! -e "$work/leveldb/abandoned/MANIFEST"
test -f "$work/winnow/abandoned/MANIFEST"

diff -u "$work/leveldb.txt" "$work/winnow.txt" | head -n 60
lines=$(wc -l <"$work/winnow.txt")
echo "$lines lines are the same"
((lines > 10000))
