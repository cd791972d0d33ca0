#!/usr/bin/env bash
# check.sh CASE SOURCE BUILD LIBDIR VERSION LEVELDB_INCLUDE
# Installs a build outside the checkout, moves it, and uses it in one of the ways a user would.
set -euo pipefail
export LC_ALL=C
source_dir=$2 build_dir=$3 version=$5 leveldb_include=$6
here=$source_dir/tests/install

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake --install "$build_dir" --prefix "$work/first" >/dev/null
mv first prefix
prefix=$work/prefix lib=$work/prefix/$4
cp -r "$here/consumer" .

fail() {
    echo "$*"
    exit 1
}

# exported NM_OPTION FILE
exported() {
    nm --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort
}

needs() {
    [[ $(readelf -d "$1") == *"[$2]"* ]]
}

# Both consumers write a database and read it back.
run_consumers() {
    local program
    for program in "$1/consumer_c" "$1/consumer_cxx"; do
        "$program" write "$program.db"
        "$program" read "$program.db"
    done
}

build_with_pkg_config() {
    local flags strict=(-Wall -Wextra -Wpedantic -Werror)
    read -ra flags < <(PKG_CONFIG_LIBDIR=$lib/pkgconfig \
        pkg-config --cflags --libs "${@:2}" "winnow = $version" "winnow_filter = $version")
    [[ $1 == static ]] && flags+=(-static) || flags+=("-Wl,-rpath,$lib")
    mkdir "$1"
    cc -std=c11 "${strict[@]}" consumer/consumer.c -o "$1/consumer_c" "${flags[@]}"
    c++ -std=c++11 "${strict[@]}" -x c++ consumer/consumer.c -x none -o "$1/consumer_cxx" \
        "${flags[@]}"
}

# build_with_cmake DIRECTORY [CMAKE_OPTION]...
build_with_cmake() {
    cmake -S consumer -B "$@" >/dev/null
    cmake --build "$1" -j 2 >/dev/null
}

# Each list is the library's whole surface. A line may be added, and never removed.
case_symbols() {
    local name
    for name in libwinnow libwinnow_filter; do
        diff -u "$here/$name.symbols" <(exported -D "$lib/$name.so")
        diff -u "$here/$name.symbols" <(exported -g "$lib/$name.a")
        ! grep -v '^winnow_' "$here/$name.symbols" || fail "$name exports a name without the prefix"
        [[ $(readlink -f "$lib/$name.so") == *.so.$version ]] || fail "$name.so has no version"
    done
}

case_leveldb_symbols() {
    diff -u <(cc -E -P -I "$leveldb_include" "$leveldb_include/leveldb/c.h" |
        grep -oE '\bleveldb_[a-z_]+\(' | tr -d '(' | sort) \
        <(exported -D "$lib/libwinnow_leveldb.so")
    [[ $(ldd "$lib/libwinnow_leveldb.so") == *"=> $lib/libwinnow.so"* ]] ||
        fail "libwinnow_leveldb.so does not find the libwinnow beside it"
}

case_size() {
    strip -o stripped.so "$lib/libwinnow.so"
    local size
    size=$(stat -c %s stripped.so)
    echo "libwinnow.so: $size bytes stripped"
    ((size < 400 * 1024)) || fail "that is not under 400 KiB"
}

case_pkg_config() {
    build_with_pkg_config shared
    needs shared/consumer_c "libwinnow.so.${version%%.*}" || fail "not linked to libwinnow.so"
    run_consumers shared
    build_with_pkg_config static --static
    run_consumers static
}

case_find_package() {
    build_with_cmake found -DCMAKE_PREFIX_PATH="$prefix"
    grep -q "^winnow_DIR.*=$prefix" found/CMakeCache.txt || fail "found some other winnow"
    run_consumers found
    build_with_cmake found -DSUFFIX=_static
    ! needs found/consumer_c "libwinnow.so.${version%%.*}" || fail "not linked statically"
    rm -r found/*.db
    run_consumers found
}

# The fetched copy can find no library but LZ4 and xxHash. It is also built with the other
# signedness of char, and must read what the installed one wrote, as that one must read its files.
case_fetch_content() {
    mkdir repository only
    cp -r "$source_dir"/{CMakeLists.txt,engine,filter,tools} repository
    git -C repository init -q -b main
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
        commit -qm winnow
    cp "$(pkg-config --variable=pcfiledir liblz4)/liblz4.pc" \
        "$(pkg-config --variable=pcfiledir libxxhash)/libxxhash.pc" only

    local other_char=-funsigned-char
    [[ $(cc -dM -E -x c /dev/null) != *__CHAR_UNSIGNED__* ]] || other_char=-fsigned-char
    PKG_CONFIG_LIBDIR=$work/only PKG_CONFIG_PATH='' \
        build_with_cmake fetched -DWINNOW_URL="file://$work/repository" -DCMAKE_C_FLAGS=$other_char
    run_consumers fetched

    build_with_pkg_config shared
    shared/consumer_c write installed.db
    fetched/consumer_c read installed.db
    shared/consumer_c read fetched/consumer_c.db
}

# Link-time optimisation takes its own path through exports.cmake. To build it would take too long.
case_lto() {
    cmake -S "$source_dir" -B lto -DCMAKE_C_FLAGS=-flto -DWINNOW_BUILD_TOOLS=OFF \
        -DWINNOW_BUILD_TESTS=OFF >/dev/null
}

case_commands() {
    PATH=$prefix/bin:$PATH
    winnow put db key value
    [[ $(winnow get db key) == value ]] || fail "winnow get gave another value"
    [[ $(winnow-bench readamp --keys 20000) == *avoided* ]] || fail "readamp gave no result"

    local command
    for command in winnow winnow-bench; do
        [[ $("$command" --version) == *"$version"* ]] || fail "$command is not version $version"
        grep -q '^\.TH' "$prefix/share/man/man1/$command.1"
        bash -c ". '$prefix/share/bash-completion/completions/$command' && complete -p $command"
    done
}

case_deb() {
    cpack --config "$build_dir/CPackConfig.cmake" -B package
    local depends package
    depends=$(dpkg-deb --field package/winnow_"$version"_*.deb Depends)
    echo "Depends: $depends"
    for package in libc6 liblz4-1 libxxhash0 libjansson4 libcsv3; do
        [[ $depends == *"$package"* ]] || fail "the package does not depend on $package"
    done

    dpkg-deb --extract package/winnow_"$version"_*.deb root
    diff <(cd prefix && find . | sort) <(cd root/usr && find . | sort)
    root/usr/bin/winnow put db key value
    [[ $(root/usr/bin/winnow get db key) == value ]] || fail "the packaged winnow lost a value"
}

"case_$1"
