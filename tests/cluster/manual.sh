# shellcheck shell=bash
# The commands on the pages about scripts run as they are written.

run_page() { # PAGE
    one_mount
    mkdir -p checkout/tools
    ln -s "$REPO/tools/examples" checkout/tools
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$REPO/docs/$1" | sed "s|/mnt/q|$A|g" >page
    HOME=$SCRATCH env -C checkout sh -e "$SCRATCH/page" >printed 2>complaints || fail "$(<complaints)"
    assert holds complaints ''
}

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
