#!/usr/bin/env bash
# Lints the Python package, installs it with pip outside the checkout, and tests what was installed.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
. tools/scripts/packages.sh
. tools/scripts/trees.sh

install_packages "${build_packages[@]}" "${python_packages[@]}" clang-tidy mypy \
    python3-pytest python3-hypothesis python3-pandas python3-plyvel || exit 2

# Debian 12 has no ruff.
PATH=$PATH:$PWD/build/ruff/bin
if ! command -v ruff >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        say "needs ruff on the PATH, or micromamba to install it from conda-forge"
        exit 2
    fi
    micromamba create -qy --no-deps -p "$PWD/build/ruff" -c conda-forge ruff=0.16 >/dev/null
fi

python=/usr/bin/python3 # the one that sees Debian's packages
config=tools/python/pyproject.toml
scratch=$(mktemp -d -p "$(fast_scratch)")
site=$(mktemp -d) # a file system in memory may forbid running code
trap 'wait; rm -rf "$scratch" "$site"' EXIT
export PYTHONDONTWRITEBYTECODE=1

ruff check -qn --config "$config" {tools,tests,bench}/python
ruff format -qn --config "$config" --diff {tools,tests,bench}/python

CFLAGS='-O0 -UNDEBUG' "$python" -m pip install -q --no-build-isolation --no-index \
    --root-user-action=ignore --target "$site" tools/python

lint() {
    MYPYPATH=tools/python/src mypy --config-file "$config" --cache-dir "$scratch/mypy" \
        tools/python/src/winnow {tests,bench}/python/*.py
    clang-tidy --quiet tools/python/native/*.c -- -std=c11 -Iengine/include -Ifilter/include \
        -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
        -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror 2>&1 |
        { grep -Ev '^[0-9]+ warnings? generated\.$' || true; }
}
lint &
linting=$!

PYTHONPATH=$site TMPDIR=$scratch HYPOTHESIS_STORAGE_DIRECTORY=$scratch/hypothesis \
    "$python" -m pytest -q -p no:cacheprovider -W error --basetemp "$scratch/pytest" tests/python "$@"
wait "$linting"
