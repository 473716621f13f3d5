"""For doors.sh: protocol clients on the third member, and a shell on the first."""
import pathlib
import subprocess
import sys
import time

from kazoo.client import KazooClient

from wire import (CHANGED, CHILDREN, CREATED, DELETED, EPHEMERAL, HOSTS, NO_AUTH, SYNC, Link,
                  add_watch, count_below, create, exists, get_children, get_data, set_watches,
                  value_of)

HOST = HOSTS[-1]


def shell(command):
    subprocess.run(["bash", "-euc", command], check=True)


def register(name):
    """Holds an ephemeral until its input ends."""
    client = KazooClient(HOST)
    client.start()
    client.create("/providers/" + name, b"here", ephemeral=True)
    sys.stdin.read()
    client.stop()


def edits_fire_data_watches():
    link = Link(HOST)
    link.each(create("/app"), create("/app/web.conf", b"port=80\n"))
    shell("sync .")
    for command, value in (("echo port=81 >app/web.conf", b"port=81\n"),
                           ("sed -i s/81/82/ app/web.conf", b"port=82\n"),
                           ("echo tls=on >>app/web.conf", b"port=82\ntls=on\n")):
        link.do(get_data("/app/web.conf", True))
        shell(command)
        assert link.heard() == [(CHANGED, "/app/web.conf")], command
        assert value_of(link.do(get_data("/app/web.conf"))) == value


def a_directory_rename_deletes_and_creates():
    shell("mkdir -p tree/old/sub && echo x >tree/old/sub/file")
    link, once = Link(HOST), Link(HOST)
    link.do(add_watch("/tree"))
    once.each(get_children("/tree", True), get_data("/tree/old/sub/file", True))
    shell("mv tree/old tree/new")
    below = ["", "/sub", "/sub/file"]
    assert link.heard() == ([(DELETED, "/tree/old" + path) for path in reversed(below)]
                            + [(CREATED, "/tree/new" + path) for path in below])
    assert once.heard() == [(DELETED, "/tree/old/sub/file"), (CHILDREN, "/tree")]


def a_swap_is_heard_after_a_reconnect():
    shell("mkdir next live && echo 2 >next/file && echo 1 >live/file")
    first = Link(HOST)
    first.do(SYNC)
    first.drop()
    shell("mv live previous && mv next live")
    second = Link(HOST, resume=first)
    second.do(set_watches(first.zxid, ["/live/file"]))
    assert second.heard() == [(CHANGED, "/live/file")]


def a_private_directory_hides_its_subtree():
    shell("mkdir -m 777 open && mkdir -m 700 open/private")
    link = Link(HOST)
    link.each(add_watch("/open"), add_watch("/open/private/file", False))
    shell("cd open/private && echo x >file && chmod 666 file && echo y >file && echo z >shown")
    assert link.heard() == []
    for request in (exists("/open/private/file"), exists("/open/private/absent"),
                    get_data("/open/private/file"), get_children("/open/private"),
                    create("/open/private/mine", mode=EPHEMERAL)):
        assert link.code(request) == NO_AUTH
    assert link.do(count_below("/open")) == b"\0\0\0\1"
    link.do(set_watches(0, ["/open/private/file"], ["/open/private/shown"]))
    shell("mv open/private/shown open/shown && mv open/private open/moved && rm open/moved/file")
    assert link.heard() == [(CREATED, "/open/shown")]


def add_under_lock(path, counter, times):
    client = KazooClient(HOST)
    client.start()
    counter = pathlib.Path(counter)
    for _ in range(int(times)):
        with client.Lock(path, extra_lock_patterns=["lock-"]):
            count = int(counter.read_text())
            time.sleep(0.01)  # room for another holder to show itself
            counter.write_text("%d\n" % (count + 1))
    client.stop()
