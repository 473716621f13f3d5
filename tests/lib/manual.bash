# shellcheck shell=bash
# Runs the commands of a page in docs/ on one mount, and leaves their output in `printed`.

run_page() { # PAGE
    one_mount
    mkdir -p checkout/tools
    ln -s "$REPO/tools/examples" checkout/tools
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$REPO/docs/$1" | sed "s|/mnt/q|$A|g" >page
    HOME=$SCRATCH env -C checkout sh -e "$SCRATCH/page" >printed 2>complaints || fail "$(<complaints)"
    assert holds complaints ''
}
