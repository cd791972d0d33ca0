#!/usr/bin/env bash
# The layout check passes a sound tree, and names each kind of fault that is put into it.
set -euo pipefail
check=$(dirname "$(readlink -f "$0")")/check.sh
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cd "$tree"

write() {
    mkdir -p "$(dirname "$1")"
    echo "#include $2" >"$1"
}

# refused FILE INCLUDE MESSAGE
refused() {
    write "$1" "$2"
    git add "$1"
    if output=$(bash "$check" .) || [[ $output != *"$1: "*"$3"* ]]; then
        echo "$1 with $2 should be refused as '$3', but: $output"
        exit 1
    fi
    git rm -qf "$1"
}

git init -q
write filter/include/winnow/filter.h '<stddef.h>'
write filter/kind.h '"winnow/filter.h"'
write engine/include/winnow/winnow.h '<stddef.h>'
write engine/base/slice.h '"winnow/winnow.h"'
write engine/db/db.h '"base/slice.h"'
write tools/common/text.h '<winnow/winnow.h>'
write tools/command.h '"common/text.h"'
write tests/support/test.h '"db/db.h"'
write bench/main.c '"common/text.h"'
write tools/leveldb/db.h '<leveldb/c.h>'
write bench/peer.c '<leveldb/db.h>'
bash "$check" .

refused engine/base/up.c '"db/db.h"' 'does not come before'
refused engine/base/up.c '"../db/db.h"' 'does not come before'
refused filter/up.c '<winnow/winnow.h>' 'does not come before'
refused tools/common/up.c '"command.h"' 'does not come before'
refused engine/db/up.c '"support/test.h"' 'does not come before'
refused engine/db/inside.c '"kind.h"' 'not public'
refused tools/leveldb/inside.c '"db/db.h"' 'not public'
refused bench/inside.c '"base/slice.h"' 'not public'
refused engine/misc/new.c '<stddef.h>' 'no place in the order'
refused stray.c '<stddef.h>' 'top level'
