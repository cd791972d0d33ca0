# Bash completion for winnow and winnow-bench. It reads their --help, so it cannot fall behind.

# The lines of the help page on standard input that lie under a heading.
_winnow_section() {
    sed -n "/^$1/,/^\$/p"
}

_winnow() {
    local program=${COMP_WORDS[0]/#\~\//$HOME/}
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local names words help name=("${COMP_WORDS[1]}")
    COMPREPLY=()

    names=$("$program" --help 2>/dev/null | _winnow_section Commands |
        sed -n 's/^  \([a-z][a-z-]*\( [a-z][a-z-]*\)\?\)\(  .*\)\?$/\1/p')
    if ((COMP_CWORD == 1)); then
        words="$(cut -d ' ' -f 1 <<<"$names" | uniq) --help --version"
    elif [[ $'\n'$names == *$'\n'"${name[0]} "* ]] && ((COMP_CWORD == 2)); then
        words=$(awk -v group="${name[0]}" '$1 == group { print $2 }' <<<"$names")
    else
        [[ $'\n'$names == *$'\n'"${name[0]} "* ]] && name+=("${COMP_WORDS[2]}")
        help=$("$program" "${name[@]}" --help 2>/dev/null)
        if [[ $previous == -o || $previous == --option ]]; then
            words=$(_winnow_section Options <<<"$help" | sed -n 's/^  \([a-z_]*=\).*/\1/p')
            compopt -o nospace 2>/dev/null
        elif [[ $previous == --format && ${name[0]} == dump ]]; then
            words="dump jsonl ldb"
        elif [[ $previous == --format ]]; then
            words="tsv csv jsonl keys dump ldb"
            [[ ${name[0]} == load ]] && words+=" leveldb"
        elif [[ $previous == --trace-format ]]; then
            words="twitter meta ycsb"
        elif [[ $current == -* ]]; then
            words=$(_winnow_section Flags <<<"$help" |
                sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p')
        fi
    fi
    # With no match, -o default completes file names.
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _winnow winnow winnow-bench
