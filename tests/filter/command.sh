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
refused 'which Bloom filter.*split_block' calc --kind bloom
refused 'higher --rate' calc --rate 1e-15
refused 'is for the kinds' calc --kind fuse --k 3

# ---- build, query and inspect ----
seq 1 5000 >keys
seq 5001 25000 >absent
cat keys keys >twice
for kind in classic blocked split_block cuckoo quotient fuse ribbon counting scalable golomb \
    compressed d_left spectral; do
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

run 0 build keys bitset --parquet
[ "$(wc -c <bitset)" = 8192 ] || fail "the bitset's size is not a power of two"

# ---- BIP 158's test vector: the one script of the testnet's first block ----
block=000000000933ea01ad0ee984209779baaec3ced90fa3f408719526f8d77f4943
printf '%s%s\n' 4104678afdb0fe5548271967f1a67130b7105cd6a828e03909a67962e0ea1f61deb6 \
    49f6bc3f4cef38c4f35504e51ec112de5c384df7ba0b8d578a4c702b6bf11d5fac >scripts
run 0 build scripts set --bip158 $block --hex
[ "$(od -An -tx1 set | tr -d ' ')" = 019dfca8 ] || fail "the set is not BIP 158's"
run 0 query set scripts --bip158 $block --hex
run 1 query set scripts --bip158 $block
run 0 inspect set --bip158 --json
within rate 0.00000127 0.00000128
refused '64 hex digits' build scripts set --bip158 abcd
refused "line 1: 'hello'" build words set --bip158 $block --hex
refused 'fixes the size' build scripts set --bip158 $block --bits 9
refused 'not a BIP 158 set' inspect words --bip158

# ---- a number for each key ----
answers() {
    [ "$(tr '\t\n' ' ,' <out)" = "$1" ] || fail "$ran: $(cat out)"
}
printf 'apple\npear\nplum\n' >asked
{ yes apple | head -n 3000 && echo pear; } >seen
run 0 build seen counts --kind spectral --rate 1e-6
run 0 query counts asked
answers '3000 apple,1 pear,0 plum,'
run 0 build seen counts --kind spectral --rate 1e-6 --value-bits 8
run 0 query counts asked
answers '255+ apple,1 pear,0 plum,'
printf 'apple\t10\npear\t7\napple\t5\n' >tallies
run 0 build tallies counts --kind spectral --rate 1e-6
says err 'taken as its count'
run 0 query counts asked
answers '15 apple,7 pear,0 plum,'
printf 'fruit,shelf\napple,5\npear, 0\napple,5\n' >shelves.csv
run 0 build shelves.csv map --kind bloomier --key fruit --value shelf --json
within value_bits 3 3
run 0 query map asked
answers '5 apple,0 pear,no plum,'
run 0 calc --kind bloomier --value-bits 4 --rate 0.00390625 --json
within bits_per_key 12.18 12.24
within floor_bits_per_key 12 12.001
refused 'line 3: .* 5 here and 10 on line 1' build tallies map --kind bloomier
refused "line 1: '10' is not a whole number from 0 to 7" build tallies map --kind bloomier --value-bits 3
refused 'has no value' build words map --kind bloomier
printf 'apple\t5\n' >shelf
run 2 build shelf map --kind bloomier --bits 10
says err 'give --rate'
refused 'for the kinds spectral and bloomier' build tallies map --value 2

# ---- export ----
seq 1000 2999 | "$winnow" load db - >/dev/null
"$winnow" flush db >/dev/null
"$winnow" delete db 1500 >/dev/null
"$winnow" put db 3000 unflushed >/dev/null
printf '1000\n1500\n2000\n3000\n' >asked
run 0 export db saved --kind golomb --rate 1e-6 --json
within keys 2000 2000
run 0 query saved asked
answers 'maybe 1000,no 1500,maybe 2000,maybe 3000,'
run 0 export db saved --from 2000 --to 3000 --rate 1e-5
run 0 query saved asked
answers 'no 1000,no 1500,maybe 2000,no 3000,'
run 0 export db saved --prefix x
run 1 query saved asked
refused 'inside the database' export db db/MANIFEST
ln -s db/MANIFEST link
refused 'inside the database' export db link
refused 'only keys' export db saved --kind bloomier
refused 'missing' export missing saved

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
