# shellcheck shell=bash
# Apache ZooKeeper, to compare with or to connect to. A test file sources this itself. It is
# Debian's, unless ZOOKEEPER_JARS is the absolute path of a folder with another release's jars.
# Server ID listens on 127.0.1.ID only, and ends with the test's namespaces. Its superuser is the
# digest super:test, and it has TTL nodes and every four-letter word.

APACHE_JARS=/usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar
[ -z "${ZOOKEEPER_JARS:-}" ] || APACHE_JARS="$ZOOKEEPER_JARS/*:/usr/share/java/slf4j-api.jar"
SUPER_DIGEST=super:D/InIHSb7yEEbrWz8b9l71RjZJU=
# These halve the CPU time of a short run. A benchmark sets its own before it starts any server.
JAVA_OPTIONS=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx512m)

apache_address_of() { echo "127.0.1.$1:2181"; }
apache_home_of() { echo "$SCRATCH/apache/$1"; }
apache_pid_of() { cat "$(apache_home_of "$1")/pid"; }

# Prints the answer of either kind of server.
four_letters() { # HOST:PORT WORD
    (
        exec 3<>"/dev/tcp/${1%:*}/${1##*:}" && printf %s "$2" >&3 && timeout 5 cat <&3
    )
}

# Writes the servers' settings, and sets APACHE_SERVERS (the ids) and APACHE_HOSTS.
plan_apache() { # COUNT [ZOO.CFG-LINE...]
    local id home peers=()
    mapfile -t APACHE_SERVERS < <(seq "$1")
    APACHE_HOSTS=''
    for id in "${APACHE_SERVERS[@]}"; do
        APACHE_HOSTS+=${APACHE_HOSTS:+,}$(apache_address_of "$id")
        [ "$1" = 1 ] || peers+=("server.$id=127.0.1.$id:2888:3888")
    done
    for id in "${APACHE_SERVERS[@]}"; do
        home=$(apache_home_of "$id")
        mkdir -p "$home/data"
        echo "$id" >"$home/data/myid"
        printf '%s\n' "dataDir=$home/data" "clientPortAddress=127.0.1.$id" clientPort=2181 \
            tickTime=2000 initLimit=10 syncLimit=5 maxClientCnxns=0 admin.enableServer=false \
            '4lw.commands.whitelist=*' extendedTypesEnabled=true \
            "DigestAuthenticationProvider.superDigest=$SUPER_DIGEST" "${peers[@]}" "${@:2}" \
            >"$home/zoo.cfg"
    done
}

# Starts a planned server, again or for the first time, without waiting.
launch_apache() { # ID
    local home
    home=$(apache_home_of "$1")
    (
        cd /
        java "${JAVA_OPTIONS[@]}" -Dfile.encoding=UTF-8 -Dzookeeper.jmx.log4j.disable=true \
            -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
            -cp "$APACHE_JARS:/usr/share/java/slf4j-simple.jar" \
            org.apache.zookeeper.server.quorum.QuorumPeerMain "$home/zoo.cfg" \
            </dev/null >>"$home/log" 2>&1 &
        echo $! >"$home/pid"
    )
}

# standalone, leader or follower. Fails for a server that is not serving.
apache_role_of() { # ID
    four_letters "$(apache_address_of "$1")" srvr | sed -n 's/^Mode: //p' | grep .
}

await_apache() { # ID...
    local id
    for id in "$@"; do WITHIN=90 eventually apache_role_of "$id"; done
}

start_apache() { # as plan_apache
    local id
    plan_apache "$@"
    for id in "${APACHE_SERVERS[@]}"; do launch_apache "$id"; done
    await_apache "${APACHE_SERVERS[@]}"
}

kill_apache() { # ID
    kill -KILL "$(apache_pid_of "$1")"
    eventually has_ended "$(apache_pid_of "$1")"
}

# What zkCli.sh runs. With no command, it reads commands from standard input.
zkcli() { # HOSTS [COMMAND...]
    java "${JAVA_OPTIONS[@]}" -Dfile.encoding=UTF-8 ${CLIENT_JVMFLAGS:+"$CLIENT_JVMFLAGS"} \
        -cp "$APACHE_JARS:/usr/share/java/slf4j-nop.jar" org.apache.zookeeper.ZooKeeperMain \
        -server "$@"
}
