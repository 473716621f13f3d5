# shellcheck shell=bash
# Getting what the build needs on systems that are not Debian. Their dnf is a stand-in that records
# its arguments.

# Makes a system with no apt, no getfattr and no libuv.
make_other_system() {
    local program
    mkdir programs libraries
    for program in awk cc grep pkg-config; do ln -s "$(command -p -v $program)" programs/; done
    add_library fuse3 3.10.2
}

add_library() { # NAME VERSION
    printf 'Name: %s\nDescription: none\nVersion: %s\n' "$1" "$2" >"libraries/$1.pc"
}

add_dnf() { # DISABLED-REPOSITORY...
    printf '%s  Its name\n' 'repo id' "$@" >repositories
    cat >programs/dnf <<END
#!/bin/sh
if [ "\$2" = repolist ]; then /bin/cat repositories; else echo "\$*" >asked; fi
END
    chmod +x programs/dnf
}

run_there() { # SCRIPT ARGUMENT...
    PATH=$PWD/programs PKG_CONFIG_LIBDIR=$PWD/libraries "$REPO/tools/dev/$1" "${@:2}"
}

test_dnf_installs_only_what_is_missing() {
    make_other_system
    add_dnf updates-testing
    assert_quiet run_there install-packages gcc libc6-dev libfuse3-dev
    run_there install-packages gcc libfuse3-dev libuv1-dev attr
    assert holds asked 'install -y -q libuv-devel attr'
}

test_dnf_is_given_the_repository_that_holds_the_headers() {
    make_other_system
    add_dnf crb-source crb
    run_there install-packages libuv1-dev
    assert holds asked 'install -y -q --enablerepo=crb libuv-devel'
    add_dnf codeready-builder-for-rhel-9-x86_64-{debug-rpms,rpms}
    run_there install-packages libuv1-dev
    assert grep -qe '--enablerepo=codeready-builder-for-rhel-9-x86_64-rpms ' asked
}

test_without_apt_or_dnf_the_missing_packages_are_listed() {
    make_other_system
    assert_fails 'Debian calls: libuv1-dev attr$' \
        run_there install-packages gcc libfuse3-dev libuv1-dev attr
}

test_each_package_of_the_build_has_an_equivalent() {
    make_other_system
    add_dnf
    local packages
    # shellcheck disable=SC2016 # for make
    packages=$(MAKEFLAGS='' make -sC "$REPO" --eval 'list:; @echo $(BUILD_PACKAGES)' list)
    # shellcheck disable=SC2086 # one word a package
    run_there install-packages $packages 2>unknown
    assert holds unknown ''
}

test_a_library_that_is_too_old_is_refused_by_name() {
    make_other_system
    add_library libuv 1.42.0
    add_library openssl 3.0.1
    add_library libxxhash 0.8.1
    add_library jansson 2.13.1
    assert_quiet run_there check-versions
    add_library fuse3 3.9.0
    assert_fails 'needs:.  fuse3 3.10 or later \(found: 3.9.0\)$' run_there check-versions
}
