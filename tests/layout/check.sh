#!/usr/bin/env bash
# check.sh ROOT: dependencies point one way, and the top level holds nothing stray.
set -euo pipefail
cd "$1"

# A folder includes only itself and folders before it.
folders=(filter engine/include engine/base engine/os engine/options engine/wal engine/memtable
    engine/cache engine/sstable engine/version engine/budget engine/compaction engine/scheduler
    engine/read engine/write engine/db engine/admin tools/leveldb tools/common tools bench)

# From here on, a folder sees the libraries as an embedder does: through their public headers.
first_embedder=tools/leveldb

top_level=(CMakeLists.txt README.md CHANGELOG.md engine filter tools tests bench data docs)
include_roots=(engine/include filter/include engine filter tools/common tools bench tests .)

declare -A rank
for i in "${!folders[@]}"; do
    rank[${folders[i]}]=$i
done

faults=0
fault() {
    echo "$*"
    faults=$((faults + 1))
}

# Sets `folder` to the innermost listed folder that holds a file, or to "." if none does.
find_folder() {
    folder=./$1
    until [[ $folder == . || -v rank[${folder#./}] ]]; do
        folder=${folder%/*}
    done
    folder=${folder#./}
}

# Sets `header` to the project's file that FILE means by NAME. Fails for a system header.
find_header() {
    local root
    [[ $2 != leveldb/* ]] || return 1 # LevelDB's own, though tools/ has a folder of that name
    for root in "${1%/*}" "${include_roots[@]}"; do
        header=$root/$2
        [[ -f $header ]] || continue
        [[ $header != *./* ]] || header=$(realpath --relative-to=. "$header")
        return 0
    done
    return 1
}

check_include() {
    local file=$1 name=$2 from to
    find_folder "$file" && from=$folder
    if [[ $from == . ]]; then
        fault "$file: its folder has no place in the order"
        return
    fi
    find_header "$file" "$name" || return 0
    find_folder "$header" && to=$folder

    if [[ $to == "$from" ]]; then
        return
    elif [[ $to == . ]] || ((${rank[$to]} > ${rank[$from]})); then
        fault "$file: includes $header, which does not come before $from"
    elif [[ $header == */winnow/*.h || $to == tools/common ]]; then
        return
    elif [[ $header == engine/base/parse.h && $from == tools/common ]]; then
        return # compiled into the commands too, so that flags and options read sizes alike
    elif [[ $to == filter ]] || ((${rank[$from]} >= ${rank[$first_embedder]})); then
        fault "$file: includes $header, which is not public"
    fi
}

includes=0
while IFS=: read -r file line; do
    check_include "$file" "${line#*[\"<]}"
    includes=$((includes + 1))
done < <(grep -rsoE --include='*.[ch]' --include='*.cpp' --include='*.hpp' \
    '^\s*#\s*include\s*["<][^">]+' filter engine tools bench)
((includes > 0)) || fault "no source found in $1"

# Only what is tracked counts, so that a user's own files fail no test.
if [[ -e .git ]]; then
    while read -r entry; do
        [[ $entry == .* || " ${top_level[*]} " == *" $entry "* ]] ||
            fault "$entry: does not belong at the top level"
    done < <(git ls-files | cut -d/ -f1 | sort -u)
fi

echo "$includes includes checked, $faults faults"
((faults == 0))
