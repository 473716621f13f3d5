# shellcheck shell=bash
# `quorumfs txn`.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

test_every_kind_of_step_happens_at_one_zxid() {
    three_mounts
    share_directory app/empty
    printf 'create %s 1\n' config old log draft | quorumfs txn "$A/app"
    head -c 1048576 /dev/urandom >'random bytes'
    names=$(quorumfs txn "$B/app" <<'END'
# A comment.
check config@version=0
absent lock
write config@version=0 port = 80 # not a comment
append log two
mkdir jobs
create jobs/t-@seq first
create "jobs/with space" "exact\u0000\n\"bytes\""
write jobs/.data about
load blob "random bytes"
mv draft jobs/t-@seq
rm old
rmdir empty
END
    )
    assert_equal 't-0000000000 t-0000000002' "$(xargs <<<"$names")"
    for mount in "$B" "$A"; do
        cd "$mount/app"
        assert_equal 'blob config jobs log' "$(echo *)"
        assert holds config 'port = 80 # not a comment'
        assert holds log $'1\ntwo'
        assert holds jobs/.data about
        cmp 'jobs/with space' <(printf 'exact\0\n"bytes"')
        cmp blob "$SCRATCH/random bytes"
        assert_equal "$(attribute mzxid config)" "$(attribute czxid blob)"
    done
}

refused() { # REGEX STEP [COMMAND-PREFIX...]
    assert_fails "line 3.*$1" "${@:3}" quorumfs txn "$A/d" <<<$'write witness changed\n\n'"$2"
    refute test -e "$A/d/witness"
}

test_a_step_that_fails_is_named_and_nothing_changes() {
    one_mount
    mkdir -p "$A/d/sub/below"
    echo 1 >"$A/d/f"
    head -c 1048577 /dev/zero >big
    before=$(describe_tree "$A")
    refused 'version is different' 'write f@version=4 x'
    refused 'version is different' 'rm f@version=4'
    refused 'File exists' 'create f x'
    refused 'File exists' 'absent f'
    refused 'No such file' 'check none'
    refused 'No such file' 'write none/f x'
    refused 'not empty' 'rmdir sub'
    refused 'Is a directory' 'rm sub'
    refused 'Is a directory' 'write sub x'
    refused 'Not a directory' 'write f/child x'
    refused 'not allowed' 'write ../f x'
    refused 'not allowed' 'rm f@ephemeral@seq'
    refused 'relative to DIR' 'write /f x'
    refused 'a step starts with' 'remove f'
    refused 'too many words' 'rm f g'
    refused 'a path is missing' 'mv f'
    refused 'JSON string' 'write f "unfinished'
    refused 'too large' 'load f big'
    assert_fails 'no steps' quorumfs txn "$A/d" </dev/null
    assert_fails 'at most 65536 steps' quorumfs txn "$A/d" < <(yes 'check f' | head -n 65537)
    assert_equal "$before" "$(describe_tree "$A")"
}

test_a_step_cannot_write_a_link() {
    one_mount
    mkdir "$A/d"
    ln -s f "$A/d/link"
    refused 'not allowed' 'write link x'
}

test_new_nodes_follow_the_umask() {
    three_mounts
    share_directory app
    echo bytes >bytes
    (umask 027 && quorumfs txn "$B/app" <<<$'mkdir jobs\nload blob bytes')
    assert prints $'750\n640' stat -c %a "$A"/app/{jobs,blob}
}

test_a_user_can_do_no_more_than_with_other_tools() {
    one_mount
    mkdir -p "$A"/d/{private,closed}
    chown :77 "$A/d"
    chmod 3777 "$A/d"
    chmod 700 "$A/d/private"
    echo 1 | tee "$A"/d/{private,closed}/f >"$A/d/roots"
    refused denied 'check private/f' as_nobody
    refused denied 'absent private/none' as_nobody
    refused denied 'write closed/f x' as_nobody
    refused denied 'create closed/g x' as_nobody
    refused denied 'rm closed/f' as_nobody
    refused '(denied|not permitted)' 'rm roots' as_nobody
    refused '(denied|not permitted)' 'mv witness roots' as_nobody
    as_nobody quorumfs txn "$A/d" <<<'create mine x'
    assert_equal 65534:77 "$(stat -c %u:%g "$A/d/mine")"
}

test_input_reads_the_same_however_it_was_saved() {
    one_mount
    number=0
    for text in 'mkdir d\nwrite d/f a  b\nmv d/f "d/g h"\n' \
        'mkdir d\r\nwrite d/f a  b\r\nmv d/f "d/g h"\r\n' \
        '\xef\xbb\xbfmkdir d\nwrite d/f a  b\nmv d/f "d/g h"' \
        '\n  mkdir \t d \n\n \t\n\twrite  d/f   a  b \t\r\nmv d/f  "d/g h"  \n\n'; do
        mkdir "$A/$((++number))"
        printf %b "$text" | quorumfs txn "$A/$number"
        cmp "$A/$number/d/g h" <(echo 'a  b')
    done
}

test_an_ephemeral_step_ends_with_the_script() {
    one_mount
    (
        quorumfs txn "$A" <<<$'mkdir a@ephemeral\ncreate b@ephemeral x'
        mkdir "$A/later"
        assert test -d "$A/a" -a -f "$A/b"
    ) &
    await $!
    eventually prints later ls "$A"
}

test_transfers_from_three_hosts_keep_the_sum() {
    three_mounts
    echo 100 | tee "$A/left" >"$A/right"
    transfer() {
        local version
        version=$(attribute version "$1/left")
        quorumfs txn "$1" 2>"$SCRATCH/error.$BASHPID" <<END
write right $(($(<"$1/right") + 1))
write left@version=$version $(($(<"$1/left") - 1))
END
    }
    count=$(scaled 5 200) jobs=()
    for mount in "$A" "$B" "$C"; do
        for _ in $(seq "$count"); do until transfer "$mount"; do :; done; done &
        jobs+=($!)
    done
    await "${jobs[@]}"
    assert_equal "$((100 - 3 * count)) $((100 + 3 * count))" "$(cat "$A"/{left,right} | xargs)"
}
