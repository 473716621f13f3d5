# shellcheck shell=bash
# The everyday commands that are both counted and timed.

# shellcheck source=tools/bench/measure.sh
source "$REPO/tools/bench/measure.sh"

FILES=100

# Calls VISIT ROW FILES COMMAND for each. FILES is how many the command handles, and q is the mount.
each_command() { # MOUNT VISIT
    local command
    make_source source $FILES
    tar cf source.tar source
    ln -s "$1" q
    mkdir q/d
    echo x >q/d/f
    for command in 'stat q/d/f' 'cat q/d/f' 'echo x > q/d/f' 'echo x >> q/d/f' \
        'sed -i s/x/y/ q/d/f' 'mkdir q/d/l@ephemeral; rmdir q/d/l' 'flock q/d/f true'; do
        "$2" "\`$command\`" 1 "$command"
    done
    "$2" "\`cp -a\`, each file" $FILES 'cp -a source q/copied'
    "$2" "\`tar x\`, each file" $FILES 'tar xf source.tar -C q'
    "$2" "\`rsync -a\`, each file" $FILES 'rsync -a source/ q/synced'
    for command in 'ls -l' find 'grep -r 0' 'rm -r'; do
        "$2" "\`${command% 0}\`, each file" $FILES "$command q/copied"
    done
}
