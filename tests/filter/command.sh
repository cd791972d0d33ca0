#!/bin/sh
# `winnow filter` as a user runs it. Usage: command.sh WINNOW
set -eu
winnow=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs `winnow filter ARGS`, which must exit with STATUS, into the files out and err.
run() {
    expected=$1
    shift
    ran="filter $*"
    status=0
    "$winnow" filter "$@" >out 2>err || status=$?
    [ "$status" = "$expected" ] || fail "$ran: exit $status, not $expected: $(cat err)"
}

says() {
    grep -q -e "$2" "$1" || fail "$ran: no '$2' in: $(cat "$1")"
}

# The JSON number NAME lies from LOW to HIGH.
within() {
    awk -v name="\"$1\":" -v low="$2" -v high="$3" \
        '$1 == name && $2 + 0 >= low && $2 + 0 <= high { found = 1 } END { exit !found }' out ||
        fail "$ran: $1 is not from $2 to $3: $(cat out)"
}

# One line on stderr that holds TEXT, nothing on stdout, and exit status 2.
refused() {
    text=$1
    shift
    run 2 "$@"
    says err "$text"
    if [ "$(wc -l <err)" != 1 ] || [ -s out ]; then fail "$ran: more than one line"; fi
}

# ---- calc ----
run 0 calc --bits 10 --keys 1e6 --json
within rate 0.00966 0.00968
within k 6 6
within bytes 1249984 1249984
within floor_bits_per_key 6.69 6.70
within floor_rate 0.000976 0.000977
run 0 calc --kind classic --rate 0.01 --json
within bits_per_key 9.585 9.595
within textbook_bits_per_key 9.5845 9.5855
within k 7 7
run 0 calc --kind classic --bits 2 --json
within textbook_rate 0.3825 0.3835
run 0 calc --kind split_block --rate 0.001 --json
within bits_per_key 16.85 16.95
run 0 calc --kind classic --bits 10 --k 1 --json
within rate 0.0951 0.0952
run 0 calc --bits 10
says out '^rate  *0.966'
run 0 calc --kind ribbon --keys 10
says out '^kind  *classic'
says err 'too few keys'
refused 'only one of' calc --bits 10 --rate 0.1
refused 'rate' calc --rate 1
refused 'bits' calc --bits 0
refused 'bits' calc --bits 65
refused 'split_block' calc --kind bloom
refused 'higher --rate' calc --rate 1e-15
refused 'is for the kinds' calc --kind fuse --k 3

# ---- build, query and inspect ----
seq 1 5000 >keys
seq 5001 25000 >absent
cat keys keys >twice
for kind in classic blocked split_block cuckoo quotient fuse ribbon counting scalable; do
    run 0 build twice saved --kind $kind --rate 0.02 --json
    mv out built
    run 0 inspect saved --json
    cmp -s out built || fail "$kind: build and inspect differ"
    says out "\"kind\": \"$kind\""
    within keys 4950 5000
    within estimated_keys 4800 5200
    run 0 query saved keys --json
    within maybe 5000 5000
    run 0 query saved absent --json
    within maybe_share 0.002 0.025
done

printf 'apple\npear\n' | "$winnow" filter build - - --bytes 1KiB >fruit
printf 'pear\nplum\n' >asked
run 0 query fruit asked
[ "$(cat out)" = "$(printf 'maybe\tpear\nno\tplum')" ] || fail "$ran: $(cat out)"
run 1 query - keys --count <fruit
says out '^no  *5000'
: >nothing
run 0 build nothing saved
run 1 query saved keys

# The byte at 4 * 32 + 20 / 8 holds bit 20 of the first word of Parquet's published block 4.
printf 'hello\nparquet\nbloom\nfilter\n' >words
run 0 build words bitset --parquet --bytes 1024
[ "$(wc -c <bitset)" = 1024 ] || fail "the bitset is not bare"
[ "$(od -An -v -tu1 -j130 -N1 bitset | tr -d ' ')" = 16 ] || fail "the bitset is not Parquet's"
run 0 query bitset words --parquet --json
within maybe 4 4
run 0 inspect bitset --parquet --json
within fill 0.0039 0.0040

# ---- bad input loses nothing ----
cp fruit before
refused 'missing' build missing fruit
refused 'multiple of 32' build words fruit --parquet --bytes 1000
refused 'split_block' build words fruit --parquet --kind ribbon
cmp -s fruit before || fail "a failed build changed its output file"
refused 'holds the keys' build keys ./keys
refused 'cannot write' build keys missing/saved
mkdir folder
refused 'cannot write' build keys folder
refused 'cannot read' inspect folder
refused 'missing' inspect missing
refused 'missing' query fruit missing
refused 'not a saved filter' query absent keys
refused 'not a Parquet bitset' inspect words --parquet
refused 'leave out --parquet' inspect fruit --parquet
head -c 500 before >short
refused 'damaged' inspect short
