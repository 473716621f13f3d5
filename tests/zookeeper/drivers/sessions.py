"""For sessions.sh."""
import copy
import os
import signal
import sys

from wire import (CHANGED, CHILDREN, CLOSE, CREATED, DELETED, EPHEMERAL, HOSTS, NO_NODE, NO_WATCHER,
                  NOT_READ_ONLY, PING, SYNC, Link, add_watch, check_watches, create, create_reaped,
                  delete, eventually, exists, get_children, get_data, is_closed_by, set_data,
                  set_watches, value_of, word)


def timeouts_are_negotiated():
    assert [Link(timeout=asked).timeout for asked in (-1, 1, 5000, 10**9)] == [
        4000, 4000, 5000, 40000]


def a_session_moves():
    first = Link(HOSTS[0])
    first.do(create("/mine", mode=EPHEMERAL))
    impostor = copy.copy(first)
    for impostor.password in (bytes(16), b""):
        assert Link(HOSTS[1], resume=impostor).timeout == 0
    first.do(PING)
    for host in (HOSTS[1], HOSTS[1], HOSTS[2]):
        second = Link(host, resume=first, seen=first.zxid)
        assert second.session == first.session
        first.await_close()
        second.do(set_data("/mine", host.encode()))
        first = second
    first.do(CLOSE)
    first.await_close()
    assert Link(resume=first).timeout == 0
    assert Link().code(exists("/mine")) == NO_NODE


def a_client_from_the_future_is_refused():
    assert is_closed_by(Link, seen=1 << 60)


def only_silent_sessions_expire():
    observer = Link(HOSTS[2])
    pinging, silent = Link(HOSTS[0], timeout=1500), Link(HOSTS[1], timeout=3000)
    pinging.do(create("/pinging", mode=EPHEMERAL))
    silent.do(create("/silent", mode=EPHEMERAL))
    observer.each(SYNC, exists("/pinging", True), exists("/silent", True))
    eventually(lambda: pinging.code(PING) == 0 and observer.code(PING) == 0 and observer.events)
    assert observer.heard() == [(DELETED, "/silent")]
    silent.await_close()
    assert Link(resume=silent).timeout == 0


def pipelined_requests_keep_their_order():
    for host in HOSTS:
        link = Link(host)
        path = "/" + host
        link.do(create(path))
        requests = []
        for number in range(600):
            requests += [set_data(path, b"%d" % number), SYNC if number % 50 == 0 else PING,
                         get_data(path)]
        values = [value_of(reply) for reply in link.each(*requests)[2::3]]
        assert values == [b"%d" % number for number in range(600)]


def events_come_before_replies():
    writer, reader = Link(HOSTS[0]), Link(HOSTS[1])
    writer.do(create("/value", b"0"))
    reader.each(SYNC, add_watch("/value"))
    writer.send(*(set_data("/value", b"%d" % number) for number in range(1, 1001)))
    seen = 0
    while seen < 1000:
        seen = int(value_of(reader.do(get_data("/value"))))
        assert len(reader.events) == seen


def watches_catch_up_on_another_member():
    writer, first = Link(HOSTS[0]), Link(HOSTS[1])
    writer.each(*(create(path) for path in ("/changed", "/deleted", "/same", "/parent")))
    first.do(SYNC)
    first.drop()
    writer.each(set_data("/changed", b"x"), delete("/deleted"), create("/new"), create("/parent/x"))
    second = Link(HOSTS[2], resume=first, seen=first.zxid)
    second.do(set_watches(first.zxid, ["/changed", "/deleted", "/same"], ["/new", "/later"],
                          ["/parent"]))
    assert second.heard() == [(CHANGED, "/changed"), (DELETED, "/deleted"), (CREATED, "/new"),
                              (CHILDREN, "/parent")]
    writer.each(set_data("/changed", b"y"), set_data("/same", b"y"), create("/later"))
    assert second.heard() == [(CHANGED, "/same"), (CREATED, "/later")]


def kinds_of_watch_are_kept_apart():
    children, data, any_kind, persistent, recursive = range(1, 6)
    link, other = Link(), Link()
    link.each(create("/a"), get_data("/a", True), get_children("/a", True), add_watch("/a", False),
              add_watch("/a"))
    assert other.code(check_watches("/a", any_kind)) == NO_WATCHER
    link.do(set_data("/a", b"x"))
    assert link.heard() == [(CHANGED, "/a")]
    assert link.code(check_watches("/a", data)) == NO_WATCHER
    for kind in (children, persistent, recursive):
        link.each(check_watches("/a", kind), check_watches("/a", any_kind),
                  check_watches("/a", kind, remove=True))
        assert link.code(check_watches("/a", kind)) == NO_WATCHER
    link.do(delete("/a"))
    assert link.heard() == []


def containers_and_ttl_nodes_are_reaped():
    link = Link(HOSTS[1])
    link.each(create_reaped("/unused"), create_reaped("/lasting", 3600000), create_reaped("/box"),
              create("/box/item"), delete("/box/item"), create_reaped("/brief", 100))
    eventually(lambda: link.code(exists("/box")) == link.code(exists("/brief")) == NO_NODE)
    link.each(exists("/unused"), exists("/lasting"))


def kill(*pids):
    for pid in pids:
        os.kill(int(pid), signal.SIGKILL)


def an_election_is_only_a_pause(host, leader_pid):
    link = Link(host)
    link.do(create("/count"))
    for turn in range(20):
        link.send(*(create("/count/%d-%d" % (turn, number)) for number in range(50)))
        if turn == 10:
            kill(leader_pid)
        assert [link.reply()[0] for _ in range(50)] == [0] * 50


def clients_are_refused_without_a_quorum(*other_pids):
    link = Link()
    kill(*other_pids)
    link.await_close()
    assert is_closed_by(Link)
    assert is_closed_by(Link, read_only=True)
    assert is_closed_by(Link, resume=link)
    assert (word(HOSTS[0], "ruok"), word(HOSTS[0], "isro")) == ("imok", "null")
    for name in ("srvr", "mntr", "wchs"):
        assert word(HOSTS[0], name) == "This ZooKeeper instance is not currently serving requests\n"


def read_only_clients_are_served_without_a_quorum(*other_pids):
    first = Link()
    first.do(create("/mine", b"kept", EPHEMERAL))
    kill(*other_pids)
    first.await_close()
    assert is_closed_by(Link)
    assert is_closed_by(Link, read_only=True, seen=1 << 60)
    assert word(HOSTS[0], "isro") == "ro"
    links = Link(read_only=True), Link(read_only=True, resume=first)
    for link in links:
        assert link.read_only
        assert value_of(link.do(get_data("/mine"))) == b"kept"
        assert link.code(create("/new")) == link.code(SYNC) == NOT_READ_ONLY
    print("waiting for a quorum", file=sys.stderr, flush=True)
    for link in links:
        link.await_close()
    assert Link(resume=links[0]).timeout == 0
    second = Link(resume=first)
    assert not second.read_only
    second.do(set_data("/mine", b"still mine"))
