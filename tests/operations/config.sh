# shellcheck shell=bash
# zoo.cfg, myid and the key file, as people have them.

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"
# shellcheck source=tests/lib/certificates.sh
source "$REPO/tests/lib/certificates.sh"

# Each of these copies a clean file, and spoils it in one way.
clean() { cat; }
crlf() { sed 's/$/\r/'; }
old_mac() { tr '\n' '\r'; }
byte_order_mark() { printf '\xef\xbb\xbf' && cat; }
spaces() { sed 's/^/ \t/; s/=/ = /; s/$/\t /'; }
blank_lines() { echo && sed G; }
no_final_newline() { head -c -1; }
notepad() { spaces | blank_lines | crlf | byte_order_mark; }

write_files() { # ID SPOILER
    mkdir -p "data $1"
    "$2" <<<"$1" >"data $1/myid"
    (umask 077 && "$2" <key >"key$1")
    "$2" >"zoo$1.cfg" <<END
dataDir=$SCRATCH/data $1
# The number of milliseconds of each tick
tickTime=2000
initLimit=10
4lw.commands.whitelist=ruok, conf
autopurge.purgeInterval=1
keyFile=$SCRATCH/key$1
server.1=127.0.0.1:2888:3888
server.2=localhost:2889:3889:participant
server.3=[::1]:2890:3890:observer;127.0.0.3:2183
clientPort=218$1
END
}

serve() { # ID
    launch "$1" quorumfs serve --config "$SCRATCH/zoo$1.cfg"
    quorumfs status "data $1" --wait "${2:-20}" >/dev/null
}

what_was_read() { # ID
    quorumfs status "data $1" --json | jq -c '[.id, .role, .members[].address]'
    four_letters "127.0.0.3:218$1" conf | grep -E '^(clientPort|tickTime|dataDir)='
    grep -o 'do not apply.*' "$(log_of "$1")" | tail -n 1
}

test_files_as_people_save_them_read_like_clean_ones() {
    quorumfs keygen key
    local id spoiler expected
    for id in 1 2 3; do write_files $id clean; done
    serve 1 0 2>/dev/null || true
    serve 2
    serve 3
    expected=$(what_was_read 3)
    assert_matches '^\[3,"observer","127.0.0.1:2888","localhost:2889","\[::1\]:2890"\]' "$expected"
    assert_matches 'clientPort=2183.*do not apply: initLimit, autopurge.purgeInterval$' "$expected"
    for spoiler in crlf old_mac byte_order_mark spaces blank_lines no_final_newline notepad; do
        stop_member 3
        write_files 3 $spoiler
        serve 3
        assert_equal "$expected" "$(what_was_read 3)" $spoiler
    done
}

test_a_standalone_zoo_cfg_needs_no_key_and_options_override_it() {
    printf '%s\n' '! as Java saves it' "dataDir=$SCRATCH/a\\:b" 'zookeeper.clientPort: 2181 # usual' \
        "4lw.commands.whitelist=ruok,\\" '    conf' 'clientPortAddress=127.0.0.9' >zoo.cfg
    launch 1 quorumfs serve --config "$SCRATCH/zoo.cfg"
    quorumfs status a:b --wait 20 >/dev/null
    assert_matches tickTime "$(four_letters 127.0.0.9:2181 conf)"
    assert_equal 127.0.0.9:2181 "$(ss -Hltn | awk '{ print $4 }')"
    stop_member 1

    echo 'server.1=localhost:2888:3888' >>zoo.cfg
    launch 1 quorumfs serve --config "$SCRATCH/zoo.cfg" --data "$SCRATCH/c" --zk-listen 2199
    quorumfs status c --wait 20 >/dev/null
    assert_equal 127.0.0.1:2199 "$(ss -Hltn | awk '{ print $4 }')"
}

test_servers_may_be_in_a_dynamic_file() {
    quorumfs keygen key
    printf '%s\n' 'Server.7=127.0.0.1:2888:3888:participant;0.0.0.0:2181' >dynamic
    printf '%s\n' "dataDir=$SCRATCH/d" "keyFile=$SCRATCH/key" "dynamicConfigFile=$SCRATCH/dynamic" \
        >zoo.cfg
    launch 1 quorumfs serve --config "$SCRATCH/zoo.cfg"
    assert_equal 7 "$(quorumfs status d --wait 20 --json | jq .id)"
    assert_equal imok "$(four_letters 127.0.0.1:2181 ruok)"
}

test_what_zookeeper_starts_with_starts_a_member() {
    quorumfs keygen key
    make_certificate server
    mkdir d
    echo 0 >d/myid
    printf '%s\n' "dataDir $SCRATCH/d" "keyFile:$SCRATCH/key" requireClientAuthScheme=sasl \
        'server.0=127.0.0.1:2888:3888:PARTICIPANT|127.0.0.2:2888:3888;2181;2281' \
        server.1=127.0.0.1:1:2 server.1=127.0.0.1:2889:3889:Observer peerType=participant \
        tickTime=bad tickTime=1000 "ssl.keyStore.location=$SCRATCH/server.pem" ssl.clientAuth=none \
        '4lw.commands.whitelist conf' >zoo.cfg
    launch 1 quorumfs serve --config "$SCRATCH/zoo.cfg"
    assert_equal '[256,"127.0.0.1:2889","127.0.0.1:2888"]' \
        "$(quorumfs status d --wait 20 --json | jq -c '[.id, .members[].address]')"
    assert_matches 'secureClientPort=2281.*tickTime=1000' "$(four_letters 127.0.0.1:2181 conf)"
    assert_equal imok "$(four_letters ::1:2181 ruok)"
    assert grep -q 'requireClientAuthScheme does nothing' "$(log_of 1)"
    assert grep -q 'server.0 has several addresses' "$(log_of 1)"
    assert grep -q 'server.1 on line 5 (it is set again later)' "$(log_of 1)"
}

test_a_password_may_hold_what_looks_like_a_comment() {
    make_certificate server
    openssl pkcs12 -export -in server.pem -out server.p12 -passout 'pass:a #b\c'
    printf '%s\n' "ssl.keyStore.location=$SCRATCH/server.p12" 'ssl.keyStore.password=a #b\\c' \
        'ssl.clientAuth=none # for now' secureClientPort=2281 >zoo.cfg
    start_cluster 1 --serve --config "$SCRATCH/zoo.cfg"
    assert_equal imok "$(openssl s_client -quiet -connect 127.0.0.1:2281 <<<ruok 2>/dev/null)"
}

test_a_jaas_file_without_users_gets_a_warning() {
    echo 'server { a required user_b=c; };' >jaas.conf
    printf '%s\n' "java.security.auth.login.config=$SCRATCH/jaas.conf" >zoo.cfg
    start_cluster 1 --serve --zk --config "$SCRATCH/zoo.cfg"
    eventually grep -q 'SASL is off: .*jaas.conf has no users' "$(log_of 1)"
}

assert_config_refused() { # REGEX LINE...
    printf '%s\n' dataDir=d "${@:2}" >zoo.cfg
    assert_fails "^quorumfs: [^"$'\n'"]*$1" timeout 20 quorumfs serve --config zoo.cfg
}

test_a_bad_line_is_named_by_file_and_number() {
    local two=(server.1=127.0.0.1:2888:3888 server.2=127.0.0.2:2888:3888)
    assert_config_refused "zoo.cfg:3: clientPort: '21x81'" '' clientPort=21x81
    assert_config_refused "zoo.cfg:2: clientPort: '' is not" clientPort
    assert_config_refused "zoo.cfg:2: server.1: 'alpha'" server.1=alpha
    assert_config_refused 'zoo.cfg:4: .*listed twice' "${two[@]}" server.01=127.0.0.3:2888:3888
    assert_config_refused 'zoo.cfg:2: .*neither true nor false' readonlymode.enabled=yes
    assert_config_refused "zoo.cfg:2: TickTime: '2s' is not" TickTime=2s
    assert_config_refused 'keyFile needs server' keyFile=key
    assert_config_refused 'zoo.cfg:2: .*without quotes' 'dataDir="/var/lib/q"'
    assert_config_refused 'zoo.cfg:2: .u must be followed' 'dataLogDir=c:\users'
    assert_config_refused "zoo.cfg:2: dataDir: .*'#' is part of the path" 'dataDir=d # ours'
    assert_config_refused 'group.1: .*always a majority' "${two[@]}" group.1=1:2
    assert_config_refused 'weight.2: .*always a majority' "${two[@]}" weight.2=0
    assert_config_refused 'oraclePath: .*always a majority' "${two[@]}" oraclePath=/oracle
    assert_config_refused 'peerType says .* an observer' "${two[0]}" peerType=observer
    assert_config_refused 'peerType: .*neither' peerType=witness
    assert_config_refused 'secureClientPort is 1 but server.1 says 3' secureClientPort=1 "${two[0]};2;3"
    assert_config_refused 'zoo.cfg:2: .*not with SASL' quorum.auth.enableSasl=true
    assert_config_refused 'clientPort is 1 but server.1 says 2' clientPort=1 "${two[0]};2"
    assert_config_refused 'd/myid: No such file.*--id' "${two[@]}"
    mkdir d
    echo one >d/myid
    assert_config_refused "myid holds 'one" "${two[@]}"
    echo 1 >d/myid
    assert_config_refused keyFile=FILE "${two[@]}"
    iconv -t UTF-16 <<<dataDir=d >zoo.cfg
    assert_fails 'UTF-16' quorumfs serve --config zoo.cfg
    assert_fails 'absent.cfg: No such file' quorumfs serve --config absent.cfg
}

test_apache_zookeepers_data_is_refused_untouched() {
    mkdir -p d/version-2
    echo theirs >d/version-2/snapshot.0
    local before
    before=$(ls -lRa --full-time d/version-2 && stat -c %a d && ls -A d)
    assert_config_refused ZooKeeper clientPort=2181
    assert_equal "$before" "$(ls -lRa --full-time d/version-2 && stat -c %a d && ls -A d)"
}
