#!/usr/bin/env bash
# tools/quickstart on a machine without apt: it names what is missing, and falls back to the sample.
# The build is stood in for by the program already built. Usage: quickstart.sh SOURCE WINNOW_BENCH
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root/tools" "$root/build/bin" "$root/path"
cp -r "$1/tools/quickstart" "$1/tools/scripts" "$root/tools"
ln -s "$1/data" "$root/data"
ln -s "$2" "$root/build/bin/winnow-bench"
for program in bash dirname mkdir nproc tail; do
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
expect wamerican-insane 0 'missing.*wamerican-insane' 'Keys: .*data/words.txt' \
    'blocked uniform 10' 'blocked by_size 10' 'ribbon by_size 10' '^At [0-9.]* bits per key.* avoided '
