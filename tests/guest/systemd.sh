# shellcheck shell=bash
# The package and docs/operations.md under a real systemd. The guest is alpha, and also runs the
# members beta and gamma on other loopback addresses.

# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

AWKWARD_POINTS=('/mnt/my-q' '/mnt/with space' '/mnt/100%' '/mnt/[é]*')

install_package() {
    dpkg --install "$REPO/quorumfs.deb"
}

start_afresh() {
    grep -qw quorumfs-test-guest /proc/cmdline || fail "these tests delete data; use make test-guest"
    dpkg --purge quorumfs
    rm -rf /etc/quorumfs /var/lib/quorumfs /etc/systemd/system/{web-conf.*,quorumfs@*.wants}
    find /mnt -mindepth 1 -delete
    : >/etc/fstab
}

begin() {
    start_afresh
    install_package
    mkdir /etc/quorumfs
}

reboot_and_then() { # FUNCTION
    printf '%s\n' reboot "$1" | cat - "$STEPS_LEFT" >"$STEPS_LEFT.new"
    mv "$STEPS_LEFT.new" "$STEPS_LEFT"
}

follow() { # TEXT in one of the page's blocks
    sh -ec "$(block operations.md "$1")"
}

unit_of() { # MOUNT-POINT
    systemd-escape --path --template quorumfs@.service "$1"
}

enable_mount() { # MOUNT-POINT [OPTIONS]
    echo "OPTIONS=${2:-}" >"/etc/quorumfs/$(systemd-escape --path "$1").conf"
    systemctl enable --now "$(unit_of "$1")"
    quorumfs status "$1" --wait 60
}

start_others() {
    local id
    for id in 2 3; do
        systemd-run --collect --unit "member-$id" quorumfs serve --id $id --key /etc/quorumfs/key \
            --peers 1=alpha:2888,2=beta:2888,3=gamma:2888 --data "/var/lib/quorumfs/$id"
    done
}

three_hosts() {
    quorumfs keygen /etc/quorumfs/key
    start_others
    follow 'cat > /etc/quorumfs/mnt-q.conf'
}

crash_mount() {
    local before
    before=$(systemctl show --value -p InvocationID quorumfs@mnt-q)
    kill -KILL "$(systemctl show --value -p MainPID quorumfs@mnt-q)"
    eventually not prints "$before" systemctl show --value -p InvocationID quorumfs@mnt-q
    eventually systemctl is-active quorumfs@mnt-q
}

test_a_unit_keeps_the_tree_through_a_restart_and_a_crash() {
    begin
    three_hosts
    echo kept >/mnt/q/f
    follow 'systemctl restart'
    assert holds /mnt/q/f kept

    bash -c 'mkdir /mnt/q/lock@ephemeral && while sleep 1; do :; done' &
    eventually test -d /mnt/q/lock
    crash_mount
    quorumfs status /mnt/q --wait 60
    assert test -d /mnt/q/lock
    kill $!
    eventually not test -d /mnt/q/lock

    systemctl stop quorumfs@mnt-q
    assert_fails 'not permitted' mkdir /mnt/q/lock
}

test_a_mistake_in_the_options_is_not_tried_again() {
    begin
    echo OPTIONS=--no-such-option >/etc/quorumfs/mnt-q.conf
    refute systemctl start quorumfs@mnt-q
    assert prints failed systemctl show --value -p SubState quorumfs@mnt-q
    systemctl reset-failed
}

test_awkward_mount_points_get_their_options() {
    begin
    local point
    for point in "${AWKWARD_POINTS[@]}"; do
        enable_mount "$point" '-o noexec'
        assert_matches 'fuse.quorumfs .*noexec' "$(findmnt -o FSTYPE,OPTIONS --mountpoint "$point")"
    done
    dpkg --purge quorumfs
    assert prints '' ls -A /mnt
}

test_units_and_fstab_come_back_after_a_reboot() {
    begin
    enable_mount /mnt/my-q
    mkdir /mnt/q
    echo dataDir=/var/lib/quorumfs/from-fstab >/etc/quorumfs/zoo.cfg
    grep '^none /mnt/q quorumfs' "$REPO/docs/operations.md" >/etc/fstab
    mount -a
    quorumfs status /mnt/q --wait 60
    echo unit >/mnt/my-q/f
    echo fstab >/mnt/q/f
    reboot_and_then both_mounts_are_back
}

both_mounts_are_back() {
    eventually holds /mnt/my-q/f unit
    eventually holds /mnt/q/f fstab
    assert prints '' systemctl --failed --no-legend
}

path_unit_hears() { # VALUE
    eventually systemctl is-active web-conf.path
    eventually prints '' systemctl list-jobs --no-legend
    echo "$1" >/mnt/q/app/web.conf
    eventually holds /run/web.conf "$1"
}

test_a_path_unit_fires_after_a_restart_a_crash_and_a_reboot() {
    begin
    three_hosts
    mkdir /mnt/q/app
    echo first >/mnt/q/app/web.conf
    follow web-conf.path
    assert holds /run/web.conf first
    path_unit_hears changed
    follow 'systemctl restart'
    path_unit_hears restarted
    crash_mount
    path_unit_hears crashed
    reboot_and_then the_path_unit_waits_for_a_quorum
}

the_path_unit_waits_for_a_quorum() {
    eventually systemctl is-active quorumfs@mnt-q
    assert_fails 'Host is down' cat /mnt/q/app/web.conf
    start_others
    eventually holds /run/web.conf crashed
    path_unit_hears rebooted
    refute grep 'ordering cycle' <(journalctl --boot)
}

test_an_upgrade_stops_nothing_and_a_purge_leaves_only_data() {
    begin
    mkdir -p /mnt/by-hand /mnt/used/before
    enable_mount /mnt/q
    enable_mount /mnt/used
    quorumfs mount /mnt/by-hand
    echo kept >/mnt/q/f
    local daemons
    daemons=$(pgrep -x quorumfs)
    systemctl reload quorumfs@mnt-q
    install_package
    assert prints "$daemons" pgrep -x quorumfs

    dpkg --remove quorumfs
    eventually not pgrep quorumfs
    refute grep fuse.quorumfs /proc/mounts
    assert_fails 'not permitted' mkdir /mnt/q/lock

    dpkg --purge quorumfs
    assert prints '' find /etc/systemd /var/lib -name 'quorumfs[@-]*'
    refute test -e /mnt/q
    assert rmdir /mnt/used/before

    install_package
    enable_mount /mnt/q
    assert holds /mnt/q/f kept
}
