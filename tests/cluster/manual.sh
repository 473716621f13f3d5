# shellcheck shell=bash
# The commands on the pages about scripts run as they are written.

# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

test_the_recipes_page() {
    run_page recipes.md
    for line in reloaded 'resize 17.png' 'both are here'; do eventually grep -qx "$line" printed; done
}

test_the_scripting_page() {
    run_page scripting.md
    for line in port=81 10.0.0.1:80 'audit-[0-9]*' '/app exists at 0x.*'; do
        assert grep -qx "$line" printed
    done
}

test_the_readme_on_each_of_three_mounts() {
    three_mounts
    local mount
    for mount in "$A" "$B" "$C"; do
        block ../README.md job@ephemeral | sed "/quorumfs mount/d; s|/mnt/q|$mount|g" >transcript
        bash -e transcript >printed
        for line in 'user.zk.version="0"' 't-[0-9]*' job port=80 "${STATUS_LINE:-.*3 of 3 voters.*}"; do
            assert grep -qx "$line" printed
        done
        rm -r "$B/app"
    done
}
