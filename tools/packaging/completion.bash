# shellcheck shell=bash
# Completion for quorumfs. Commands and options come from its own --help, and the rest are files.

_quorumfs() {
    local words='' command=${COMP_WORDS[1]} word
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [ "$word" != -- ] || return 0
    done
    if [ "$COMP_CWORD" = 1 ]; then
        words="--help --version $("$1" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p')"
    elif [[ $2 == -* ]]; then
        words="--help $("$1" "$command" --help 2>/dev/null |
            sed -nE 's/^ +(-., )?(--[a-z-]+) .*/\2/p')"
    elif [[ $command == member && $COMP_CWORD == 2 ]]; then
        words='add remove step-down'
    elif [[ $command == key && $COMP_CWORD == 2 ]]; then
        words='add list revoke'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _quorumfs quorumfs
