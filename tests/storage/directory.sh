# shellcheck shell=bash
# Whose data directory it is.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

test_the_data_directory_is_private_and_has_one_user() {
    mkdir -p "$(data_of 1)" "$(mount_of 1)"
    chmod 755 "$(data_of 1)"
    one_mount
    assert_equal 700 "$(stat -c %a "$(data_of 1)")"
    local in_use
    in_use="$(data_of 1) is in use by pid $(pid_of 1); stop it"
    assert_fails "$in_use" quorumfs serve --data "$(data_of 1)"
    assert_fails "$in_use" quorumfs verify "$(data_of 1)"
    assert_fails "$in_use" quorumfs recover --yes "$(data_of 1)"
}

test_directories_that_belong_to_something_else_are_refused_untouched() {
    mkdir -p zookeeper/version-2 shared/other
    chmod 755 zookeeper shared
    echo ZKLG >zookeeper/version-2/log.1
    assert_fails "holds Apache ZooKeeper's data" quorumfs serve --data zookeeper
    assert_fails "holds other directories" quorumfs serve --data shared
    assert_fails "not a quorumfs data directory" quorumfs recover --yes shared
    assert_equal "755 755" "$(stat -c %a zookeeper shared | xargs)"
    assert_equal "other version-2" "$(find shared zookeeper -mindepth 1 -maxdepth 1 -printf '%f\n' | xargs)"
}
