#!/usr/bin/env bash
# tools/quickstart on a machine without apt: it names what is missing, and falls back to the sample.
# The programs already built stand in for the build. Usage: quickstart.sh SOURCE WINNOW_BENCH WINNOW
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root/tools" "$root/build/bin" "$root/path"
cp -r "$1/tools/quickstart" "$1/tools/scripts" "$root/tools"
ln -s "$1/data" "$root/data"
ln -s "$2" "$root/build/bin/winnow-bench"
ln -s "$3" "$root/build/bin/winnow"
for program in bash dirname mkdir nproc rm tail; do
    ln -s "$(command -v "$program")" "$root/path"
done
ln -s "$(type -P true)" "$root/path/cmake"
cat >"$root/path/dpkg-query" <<'END'
#!/bin/sh
for package; do :; done
[ "$package" = "$MISSING" ] || echo installed
END
chmod +x "$root/path/dpkg-query"

# expect MISSING_PACKAGE STATUS PATTERN...
expect() {
    local output status=0 pattern
    output=$(MISSING=$1 PATH=$root/path "$root/tools/quickstart" --lookups 2000 2>&1) || status=$?
    for pattern in "${@:3}"; do
        if ((status != $2)) || ! grep -q -- "$pattern" <<<"$output"; then
            printf 'without %s: status %s, looking for "%s" in:\n%s\n' "$1" "$status" "$pattern" "$output"
            exit 1
        fi
    done
}

expect liblz4-dev 2 'missing.*liblz4-dev'
expect wamerican-insane 0 'missing.*wamerican-insane' 'readamp on .*data/words.txt' \
    'blocked uniform 10' 'blocked by_size 10' 'ribbon by_size 10' '^At [0-9.]* bits per key.* avoided '

# A second run replaces the database. Its result fits one screen, and its last line is a command.
cd "$root"
screen=$(MISSING=wamerican-insane PATH=$root/path tools/quickstart --lookups 2000 2>/dev/null)
if (($(wc -l <<<"$screen") > 26 || $(wc -L <<<"$screen") > 100)); then
    printf 'with four lines of progress, this is more than 30 lines of 100 columns:\n%s\n' "$screen"
    exit 1
fi
runs=$(eval "$(tail -n 1 <<<"$screen") --json" | grep '"run":' | sort -u | wc -l)
if ((runs < 2)); then
    echo "the database that was kept has $runs runs"
    exit 1
fi
