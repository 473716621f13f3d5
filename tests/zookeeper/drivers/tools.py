"""For tools.sh."""
import re
import struct

from wire import (CREATED, DELETED, HOSTS, PING, Link, create, dial, figure, is_closed_by,
                  set_data, set_watches, text, word)


def words_are_laid_out_as_zookeepers():
    link = Link()
    link.do(create("/a"))
    assert re.fullmatch(
        r"Zookeeper version: [\w.-]+, built on 2\d{3}-\d\d-\d\d \d\d:\d\d UTC\n"
        r"Latency min/avg/max: \d+/[\d.]+/\d+\nReceived: 2\nSent: 2\nConnections: 2\n"
        r"Outstanding: 0\nZxid: 0x%x\nMode: standalone\nNode count: 5\n" % link.zxid,
        word(HOSTS[0], "srvr"))
    assert re.match(
        r" /127\.0\.0\.1:\d+\[1\]\(queued=0,recved=2,sent=2,sid=0x%x,lop=CREA,est=\d{13},to=30000,"
        r"lcxid=0x1,lzxid=0x%x,lresp=\d+,llat=\d+,minlat=\d+,avglat=\d+,maxlat=\d+\)\n"
        % (link.session, link.zxid), word(HOSTS[0], "cons"))
    assert re.fullmatch(r"(\w+=.+\n)+", word(HOSTS[0], "conf"))
    assert re.fullmatch(r"zk_version\t.*, built on .*\nzk_server_state\tstandalone\n"
                        r"(zk_\w+\t[\d.]+\n)+", word(HOSTS[0], "mntr"))
    assert Link().code((100, struct.pack("!i", 0) + text("unknown") + text(""))) == -115
    assert figure(HOSTS[0], "auth_failed_count") == 1


def a_short_hello_gets_a_short_answer():
    for session in (0, 12345):  # a new one, and one that has expired
        for last_byte, length in ((b"", 36), (b"\0", 37)):
            with dial(HOSTS[0]) as socket:
                hello = struct.pack("!iqiq", 0, 0, 30000, session) + text(bytes(16)) + last_byte
                socket.sendall(text(hello))
                assert socket.makefile("rb").read(4) == struct.pack("!i", length)


def all_watches_may_be_set_again_at_once():
    """They take several turns of the loop, and each is set or fired exactly once."""
    link = Link()
    absent = ["/watched-%06d" % number for number in range(120000)]
    gone = ["/gone-%d" % number for number in range(100)]
    link.each(create(absent[0]), create(absent[-1]))
    link.each(set_watches(link.zxid, data=gone, absent=absent), PING)
    assert link.heard() == ([(DELETED, path) for path in gone]
                            + [(CREATED, absent[0]), (CREATED, absent[-1])])
    assert figure(HOSTS[0], "watch_count") == len(absent) - 2
    link.do(create(absent[-2]))
    assert link.heard() == [(CREATED, absent[-2])]
    assert is_closed_by(link.do, set_data(absent[0], bytes(2 << 20)))
    assert is_closed_by(Link().do, set_watches(0, absent=absent * 8))
