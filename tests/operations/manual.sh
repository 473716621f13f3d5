# shellcheck shell=bash
# The commands on the operators' pages run as they are written, on hosts alpha (1) to delta (4).
# Each has its own network, /mnt, /run and /var/lib. They share /etc, and so the key.

# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

make_machines() { # ID...
    local id
    make_hosts "$@"
    mkdir layers
    mount -t tmpfs layers layers
    mkdir layers/{upper,work}
    mount -t overlay overlay -o "lowerdir=/etc,upperdir=$PWD/layers/upper,workdir=$PWD/layers/work" /etc
    rm -rf /etc/quorumfs
    printf "$NETWORK.%s\n" '1 alpha' '2 beta' '3 gamma' '4 delta' >/etc/hosts
    echo "127.0.0.1 localhost $HOSTNAME" >>/etc/hosts
    for id in "$@"; do
        # shellcheck disable=SC2016 # for the inner shell
        on_host "$id" unshare --mount sh -ec \
            'for top in /mnt /run /var/lib; do mount -t tmpfs own $top; done
             echo $$ >"$0" && exec sleep infinity' "machine.$id" &
        eventually test -s "machine.$id"
    done
}

on() { # ID SCRIPT
    nsenter --target "$(<"$SCRATCH/machine.$1")" --mount --net env -C "$SCRATCH" sh -ec "$2"
}

has_voters() { # COUNT ID
    on "$2" 'quorumfs status /mnt/q' | grep "$1 of $1 voters"
}

start_alpha() {
    on 1 'mkdir /mnt/q && quorumfs mount /mnt/q && quorumfs status /mnt/q --wait 20
          echo kept >/mnt/q/f'
}

# The helper that raises events makes the mount busy now and then.
# shellcheck disable=SC2016 # for the inner shell
PATIENT_UMOUNT='umount() { until command umount "$@"; do sleep 0.1; done; }'

test_one_host_grows_shrinks_and_has_a_member_replaced() {
    make_machines 1 2 3 4
    start_alpha
    on 1 "$PATIENT_UMOUNT; $(block operations.md 'umount /mnt/q')"
    on 2 "$(block operations.md '--id 2')"
    eventually has_voters 1 1
    on 1 "$(block operations.md 'member add /mnt/q 2=')"
    eventually prints kept on 2 'cat /mnt/q/f'

    local third='mkdir /mnt/q && quorumfs mount /mnt/q --id 3 --key /etc/quorumfs/key --peers'
    on 3 "$third 1=alpha:2888,2=beta:2888,3=gamma:2888"
    on 1 'quorumfs member add /mnt/q 3=gamma:2888'
    eventually has_voters 3 1
    on 3 "$PATIENT_UMOUNT; umount /mnt/q"
    on 4 "$third 1=alpha:2888,2=beta:2888,3=delta:2888"
    on 1 "$(block operations.md 3=delta)"
    eventually has_voters 3 4
    on 1 "$(block operations.md 'member remove')"
    eventually has_voters 2 4
}

test_the_storage_page() {
    make_machines 1
    start_alpha
    on 1 "$(block storage.md 'quorumfs backup')"
    eventually prints kept on 1 'cat /mnt/restored/f'
    eventually on 1 'umount /mnt/restored'
    eventually on 1 "$(block storage.md --list)"
    assert_matches Recovered "$(on 1 "$(block storage.md 'quorumfs recover')" <<<y)"
}

test_the_zookeeper_page() {
    make_machines 1
    assert_matches 'hello$' "$(on 1 "$(block zookeeper.md zkCli.sh)")"
}
