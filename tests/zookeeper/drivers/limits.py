"""For limits.sh. Each function wrongs the server, and checks that a bystander notices nothing."""
import contextlib
import resource
import struct

from wire import (CHANGED, CREATED, HOSTS, PING, Link, add_watch, count_below, create, dial,
                  eventually, exists, figure, get_children, get_data, is_closed_by, set_data, text,
                  value_of)

MIB = 1024 * 1024
HOST = HOSTS[0]


@contextlib.contextmanager
def bystander():
    link = Link(timeout=40000)
    yield link
    link.do(create("/bystander-", mode=3))
    link.drop()
    eventually(lambda: figure(HOST, "client_bytes") < 1000)


def batches(items, size=2000):
    items = list(items)
    return (items[start:start + size] for start in range(0, len(items), size))


def bad_frames():
    with bystander() as good:
        for garbage in (b"GET / HTTP/1.0\r\n\r\n", struct.pack("!i", -1), text(b"short")):
            with dial(HOST) as link:
                link.sendall(garbage)
                assert link.recv(1) == b""
        for frame in (struct.pack("!i", 17 * MIB), struct.pack("!iii", 2 * MIB, 1, 5),
                      struct.pack("!i", -5), text(b"")):
            link = Link()
            link.write(frame)
            link.await_close()
        huge_list = text("/a") + text("") + struct.pack("!i", 2**31 - 1)
        for request, code in (((999, b""), -6), ((4, text("/a")), -5), ((1, huge_list), -5)):
            link = Link()
            link.send(create("/before-", mode=2), request)
            assert [link.reply()[0], link.reply()[0]] == [0, code]
            link.await_close()
        good.do(create("/largest", bytes(MIB)))
        assert good.code(set_data("/largest", bytes(MIB + 1))) == -8
        assert value_of(good.do(get_data("/largest"))) == bytes(MIB)


def stalled_reader():
    with bystander() as good:
        good.do(create("/big", bytes(MIB)))
        stalled = Link()
        requests = [set_data("/", b""), *[get_data("/big")] * 100] * 3
        stalled.send(*requests)
        eventually(lambda: figure(HOST, "client_bytes") > MIB // 4)
        for _ in range(20):
            good.do(set_data("/", b""))
            assert figure(HOST, "client_bytes") < 8 * MIB
        assert [stalled.reply()[0] for _ in requests] == [0] * len(requests)
        stalled.drop()


def stalled_watcher():
    with bystander() as good:
        path = ""
        for _ in range(15):
            path += "/" + "n" * 4000
            good.do(create(path))
        stalled = Link()
        stalled.do(add_watch("/"))
        for _ in range(20):
            good.each(*[set_data(path, b"")] * 100)
        assert figure(HOST, "watch_count") == 0
        stalled.await_close()


def flood_of_watches():
    def flood(link, count):
        for number in range(count):
            link.do(add_watch("/%d-%d%s" % (link.session, number, "w" * (MIB - 100))))

    with bystander():
        assert is_closed_by(flood, Link(), 100)
        links = [Link() for _ in range(6)]
        flood(links[0], 94)
        for link in links[1:]:
            flood(link, 85)
        links[0].await_close()
        for link in links[1:]:
            link.do(PING)
            link.drop()


def flood_of_connections():
    with bystander():
        links = [Link(over=dial(HOST, "127.0.0.9")) for _ in range(60)]
        assert is_closed_by(Link, over=dial(HOST, "127.0.0.9"))
        Link().drop()
        links.pop().drop()
        eventually(lambda: not is_closed_by(Link, over=dial(HOST, "127.0.0.9")))
        for link in links:
            link.drop()


def flood_of_listings():
    with bystander() as good:
        good.do(create("/many"))
        for batch in batches(create("/many/%d" % number) for number in range(20000)):
            good.each(*batch)
        flooder = Link()
        # So many that the flood does not end by itself while this driver waits for a core.
        flooder.send(*[count_below("/many")] * 40000)
        flooder.reply()
        good.do(get_children("/many"))
        assert figure(HOST, "packets_received") < 20000 + 40000, "it waited for the whole flood"
        flooder.drop()


def crowd(clients, watches_each):
    clients, watches_each = int(clients), int(watches_each)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with bystander() as good:
        good.do(create("/shared"))
        links = []
        for batch in batches(range(clients), 200):
            links += [Link(timeout=40000, wait=False) for _ in batch]
            for link in links[-len(batch):]:
                link.take_hello()
        for number, link in enumerate(links):
            link.send(exists("/shared", True),
                      *(exists("/%d-%d" % (number, own), True) for own in range(watches_each - 1)))
        for link in links:
            for _ in range(watches_each):
                link.reply()
        assert figure(HOST, "watch_count") == clients * watches_each
        good.do(set_data("/shared", b"x"))
        for batch in batches(range(clients)):
            good.each(*(create("/%d-0" % number) for number in batch))
        for number, link in enumerate(links):
            link.do(PING)
            assert link.events == [(CHANGED, "/shared"), (CREATED, "/%d-0" % number)]
            link.drop()
    assert figure(HOST, "watch_count") == 0
