# shellcheck shell=bash
# What earlier versions wrote must go on opening. tests/storage/make-fixture adds a format.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"
export TZ=UTC

test_the_data_directory_and_backup_of_each_format_still_open() {
    local fixture options
    quorumfs keygen key >/dev/null
    mkdir -p "$(data_of 1)" "$(mount_of 1)"
    for fixture in "$REPO"/tests/storage/fixtures/format-*; do
        assert quorumfs verify "$fixture/data"
        rm -r "$(data_of 1)"
        cp -r "$fixture/data" "$(data_of 1)"
        # From format 2 on the member has a port, since client keys need one.
        options=(--id=1 --peers=1=127.0.0.1:2888 "--key=$SCRATCH/key")
        [ -e "$fixture/quotas-and-keys" ] || options=()
        one_mount "${options[@]}"
        assert diff "$fixture/listing" <(describe_tree "$A")
        [ ! -e "$fixture/history" ] || assert diff "$fixture/history" <(describe_history "$A")
        [ ! -e "$fixture/quotas-and-keys" ] ||
            assert diff "$fixture/quotas-and-keys" <(describe_quotas_and_keys "$A")
        echo third >"$A/in-log/box/n-@seq"
        assert holds "$A/in-log/box/n-0000000002" third

        replace_with_backup "$fixture/backup"
        assert holds "$A/in-snapshot/link" $'one\ntwo'
        stop_member 1
    done
}
