# shellcheck shell=bash
# Installs the Debian packages that a script needs. Sourced by tools/quickstart, tools/check and
# .ci/run.

# What building the libraries and both commands takes.
# shellcheck disable=SC2034
build_packages=(gcc g++ libc6-dev make cmake pkg-config
    liblz4-dev libxxhash-dev liburing-dev libjansson-dev libcsv-dev libutf8proc-dev)

# What `pip install tools/python` takes besides.
# shellcheck disable=SC2034
python_packages=(python3-dev python3-pip python3-setuptools python3-wheel)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Whether a package's files are there, on a system that has no dpkg to ask.
found_without_dpkg() {
    case $1 in
    gcc) command -v cc ;;
    g++) command -v c++ ;;
    ninja-build) command -v ninja ;;
    rocksdb-tools) command -v ldb ;;
    wamerican-insane) test -r /usr/share/dict/american-english-insane ;;
    libc6-dev) has_header stdio.h ;;
    liblz4-dev) has_header lz4.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    liburing-dev) has_header liburing.h ;;
    libjansson-dev) has_header jansson.h ;;
    libcsv-dev) has_header csv.h ;;
    libutf8proc-dev) has_header utf8proc.h ;;
    libleveldb-dev) has_header leveldb/c.h ;;
    librocksdb-dev) has_header rocksdb/c.h ;;
    liblmdb-dev) has_header lmdb.h ;;
    check) has_header check.h ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

has_header() {
    echo "#include <$1>" | cc -E -x c -
}

has_package() {
    if command -v dpkg-query >/dev/null; then
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
    else
        found_without_dpkg "$1"
    fi
}

# install_packages PACKAGE...
# Installs those that are missing, and says which. Where it cannot, it names them and returns 1.
install_packages() {
    local package missing=() as_root=()
    for package; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! command -v apt-get >/dev/null; then
        say "missing, and there is no apt to install them (Debian's names): ${missing[*]}"
        return 1
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "missing; as root, run: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi

    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, and need not fail the install.
    "${apt[@]}" update >/dev/null || true
    if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null; then
        say "could not install: ${missing[*]}"
        return 1
    fi
}
