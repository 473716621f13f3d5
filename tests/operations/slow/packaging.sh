# shellcheck shell=bash
# Installing for real, into a throwaway layer over this system that only the test's namespace sees.

# shellcheck disable=SC2034 # for the runner
TIMEOUT=600

cover_system() {
    local top
    mkdir layers
    mount -t tmpfs layers layers
    for top in usr etc var; do
        mkdir layers/$top layers/$top.work
        mount -t overlay overlay \
            -o "lowerdir=/$top,upperdir=$SCRATCH/layers/$top,workdir=$SCRATCH/layers/$top.work" /$top
    done
    mount -t tmpfs mnt /mnt
    rm bin/quorumfs
    unset QUORUMFS MAKEFLAGS MAKELEVEL
}

clone() {
    git -c safe.directory='*' clone --quiet "file://$REPO" clone
}

# The first block of the README that mounts /mnt/q.
readme_transcript() {
    awk '/^```/ { if (inside && block ~ /quorumfs mount \/mnt\/q/) { printf "%s", block; exit }
                  inside = !inside; block = ""; next }
         inside { block = block $0 "\n" }' "$REPO/README.md"
}

use_what_is_installed() { # PREFIX
    rm -rf clone
    assert_equal "$1/bin/quorumfs" "$(realpath "$(command -v quorumfs)")"
    readme_transcript >transcript
    assert grep -q web.conf transcript
    # shellcheck disable=SC2016 # for the inner shell
    bash -ec 'source transcript && jobs -p | xargs -r kill'
    assert holds /mnt/q/app/web.conf port=80
    eventually umount /mnt/q

    mount -t quorumfs none /mnt/q
    eventually holds /mnt/q/app/web.conf port=80
    eventually umount /mnt/q

    mkdir /mnt/r
    echo '/var/lib/r /mnt/r quorumfs session-timeout=3000,nofail 0 0' >/etc/fstab
    mount -a
    mount -a
    echo kept >/mnt/r/f
    eventually umount /mnt/r
    mount -o ro /mnt/r
    eventually holds /mnt/r/f kept
    assert_fails Read-only touch /mnt/r/g
    eventually umount /mnt/r

    assert_matches 'quorumfs mount DIR' "$(man quorumfs)"
    assert_matches fstab "$(man mount.quorumfs)"
    assert_quiet systemd-analyze verify quorumfs@mnt-q.service
}

test_make_install_from_a_clone_works_outside_it() {
    cover_system
    clone
    make -C clone install
    use_what_is_installed /usr/local

    /usr/local/libexec/quorumfs/guard-mount-point /mnt/guarded
    quorumfs mount /mnt/guarded
    clone
    make -C clone uninstall
    assert prints '' find /usr/local -name '*quorumfs*'
    refute test -e /mnt/guarded
    assert test -d /var/lib/r
}

test_the_debian_package_works_and_is_removed_whole() {
    cover_system
    clone
    make -C clone deb
    dpkg --install clone/build/quorumfs_*.deb
    use_what_is_installed /usr
    dpkg --purge quorumfs
    refute test -e /usr/bin/quorumfs -o -e /sbin/mount.quorumfs
    assert test -d /var/lib/r
}
