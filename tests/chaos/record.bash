# shellcheck shell=bash
# Writing the history, in the format of checker/history.h. The caller is in the run's folder, and
# has set CLIENT and DOOR.

call() { # WORKLOAD/OBJECT VERB [ARGUMENT...]
    echo "${EPOCHREALTIME/./} $CLIENT $DOOR $*" >>history
}

# bash would write a long line in pieces, and another client's line could come between them.
answer() { # OUTCOME [RESULT...]
    local line="${EPOCHREALTIME/./} $CLIENT $*"
    if [ ${#line} -lt 4000 ]; then echo "$line"; else cat <<<"$line"; fi >>history
}

# Runs the command, and sets OUTCOME, OUTPUT (its lines) and SAID (its complaint).
try() { # COMMAND...
    OUTCOME=ok SAID=''
    if "$@" >"output/$CLIENT" 2>"said/$CLIENT"; then
        mapfile -t OUTPUT <"output/$CLIENT"
        return
    fi
    read -r SAID <"said/$CLIENT" || true
    case $SAID in
    *'resource busy' | *'File exists') OUTCOME=refused ;;
    # The next holder may be a protocol client, whose lock is a file.
    rmdir*'Not a directory') OUTCOME=refused ;;
    *'Host is down' | *'No space left on device' | *'No locks available') OUTCOME=failed ;;
    # The mount point is bare for a moment when a mount restarts. So a caller to whom a name's
    # absence means something enters its directory first, with env -C.
    env:*'No such file or directory') OUTCOME=failed ;;
    *'No such file or directory') OUTCOME=${IF_ABSENT:-failed} ;;
    *'timed out' | *'not connected' | *'connection abort') OUTCOME=unknown ;;
    *) OUTCOME=wrong ;;
    esac
    return 1
}

# Runs the command as one operation, whose result is its output. Returns whether it succeeded.
attempt() { # 'WORKLOAD/OBJECT VERB [ARGUMENT...]' COMMAND...
    call "$1"
    if try "${@:2}"; then answer ok "${OUTPUT[@]}"; else answer "$OUTCOME" "$SAID" && false; fi
}

# A register's value is the same line twice.
read_register() { # ROOT OBJECT
    call "register/$2 read"
    if ! try cat "$1/register/$2"; then
        answer "$OUTCOME" "$SAID"
    elif [ "${OUTPUT[*]}" = "${OUTPUT[0]:-} ${OUTPUT[0]:-}" ]; then
        answer ok "${OUTPUT[0]}"
    else
        answer ok "${OUTPUT[0]:-}" torn
    fi
}
