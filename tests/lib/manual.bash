# shellcheck shell=bash
# The commands on the pages in docs/.

# The page's first block of shell commands that holds the text.
block() { # PAGE TEXT
    awk -v text="$2" '/^```/ { if (inside && index(lines, text)) { printf "%s", lines; exit }
                               inside = /sh$/; lines = ""; next }
                      { lines = lines $0 "\n" }' "$REPO/docs/$1" | grep . || echo false
}

# Runs all of a page's commands on one mount, and leaves their output in `printed`.
run_page() { # PAGE
    one_mount
    mkdir -p checkout/tools
    ln -s "$REPO/tools/examples" checkout/tools
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$REPO/docs/$1" | sed "s|/mnt/q|$A|g" >page
    HOME=$SCRATCH env -C checkout sh -e "$SCRATCH/page" >printed 2>complaints || fail "$(<complaints)"
    assert holds complaints ''
}
