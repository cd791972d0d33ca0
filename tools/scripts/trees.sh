# shellcheck shell=bash
# Builds and tests one configuration of the project, each in a tree of its own under build/.
# Sourced from the project's root, after packages.sh, by tools/check and .ci/run.

# What the tests cannot do without.
# shellcheck disable=SC2034,SC2154
test_packages=("${build_packages[@]}" ninja-build check git)

# Without one of these, the tests that need it are left out, and CMake says which.
# shellcheck disable=SC2034
optional_test_packages=(libleveldb-dev librocksdb-dev liblmdb-dev rocksdb-tools wamerican-insane
    dpkg-dev file)

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# configure_tree NAME [CMAKE_OPTION]...
configure_tree() {
    cmake -S . -B "build/$1" -G Ninja -DWINNOW_BUILD_TOOLS=ON -DWINNOW_BUILD_TESTS=ON "${@:2}"
}

# build_tree NAME [TARGET]
build_tree() {
    cmake --build "build/$1" -j "$jobs" --target "${2:-all}" |
        { grep --line-buffered -v '^\[[0-9]*/[0-9]*\] ' || true; }
}

# test_tree NAME [CTEST_OPTION]...
# One test more than there are cores, since some wait for the disk or a timer.
test_tree() {
    (cd "build/$1" && ctest -j $((jobs + 1)) --output-on-failure --no-tests=error "${@:2}")
}

# A place for scratch files where a sync costs nothing, if there is one with room.
fast_scratch() {
    local free_kib
    free_kib=$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print $4 }')
    if [[ -w /dev/shm ]] && ((${free_kib:-0} > 2 * 1024 * 1024)); then
        echo /dev/shm
    else
        echo "${TMPDIR:-/tmp}"
    fi
}
