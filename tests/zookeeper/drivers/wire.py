"""A bare ZooKeeper connection, for what no client library will send or show.

It shares no code with the server: requests are packed here, or by kazoo."""
import os
import socket
import struct
import time

from kazoo.protocol import serialization as kazoo
from kazoo.security import OPEN_ACL_UNSAFE

HOSTS = os.environ["ZK_HOSTS"].split(",")
PATIENCE = 30

CREATED, DELETED, CHANGED, CHILDREN = 1, 2, 3, 4
EPHEMERAL, CONTAINER, TTL = 1, 4, 5
NO_NODE, NO_AUTH, NO_WATCHER, NOT_READ_ONLY = -101, -102, -121, -119
INVALID_ACL = -114


class Closed(Exception):
    """The server closed the connection."""


def text(value):
    value = value.encode() if isinstance(value, str) else value
    return struct.pack("!i", len(value)) + value


def texts(values):
    return struct.pack("!i", len(values)) + b"".join(map(text, values))


def packed(request):
    return request.type, bytes(request.serialize())


def create(path, data=b"", mode=0, acl=OPEN_ACL_UNSAFE):
    return packed(kazoo.Create(path, data, acl, mode))


def create_reaped(path, ttl=None):
    """A container, or a TTL node."""
    if ttl is None:
        return 19, create(path, mode=CONTAINER)[1]
    return 21, create(path, mode=TTL)[1] + struct.pack("!q", ttl)


def delete(path):
    return packed(kazoo.Delete(path, -1))


def set_data(path, data):
    return packed(kazoo.SetData(path, data, -1))


def exists(path, watch=False):
    return packed(kazoo.Exists(path, watch))


def get_data(path, watch=False):
    return packed(kazoo.GetData(path, watch))


def get_children(path, watch=False):
    return packed(kazoo.GetChildren(path, watch))


def count_below(path):
    return 104, text(path)


def add_watch(path, recursive=True):
    return 106, text(path) + struct.pack("!i", recursive)


def check_watches(path, kind, remove=False):
    return 17 + remove, text(path) + struct.pack("!i", kind)


def set_watches(zxid, data=(), absent=(), children=()):
    return 101, struct.pack("!q", zxid) + texts(data) + texts(absent) + texts(children)


SYNC = 9, text("/")
PING = 11, b""
CLOSE = -11, b""
WHO_AM_I = 107, b""


def value_of(reply):
    return kazoo.read_buffer(reply, 0)[0]


def dial(host, source=None):
    address, port = host.rsplit(":", 1)
    return socket.create_connection((address, int(port)), PATIENCE, source and (source, 0))


def word(host, name):
    with dial(host) as link:
        link.sendall(name.encode())
        return link.makefile().read()


def figure(host, name):
    return int(dict(line.split("\t") for line in word(host, "mntr").splitlines())["zk_" + name])


def eventually(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)


def is_closed_by(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except Closed:
        return True
    return False


class Link:
    """With `resume`, another Link, it takes over that one's session."""

    def __init__(self, host=HOSTS[0], timeout=30000, resume=None, seen=0, read_only=False,
                 over=None, wait=True):
        self.socket = over or dial(host)
        self.reader = self.socket.makefile("rb", buffering=1024)
        self.events = []
        self.sent = self.answered = self.zxid = 0
        session, password = (resume.session, resume.password) if resume else (0, bytes(16))
        self.write(text(struct.pack("!iqiq", 0, seen, timeout, session) + text(password)
                        + bytes([read_only])))
        if wait:
            self.take_hello()

    def take_hello(self):
        _, self.timeout, self.session, _, self.password, self.read_only = struct.unpack(
            "!iiqi16s?", self.frame())

    def write(self, data):
        try:
            self.socket.sendall(data)
        except ConnectionError as error:
            raise Closed from error

    def read(self, length):
        try:
            data = self.reader.read(length)
        except ConnectionError as error:
            raise Closed from error
        if len(data) < length:
            raise Closed
        return data

    def frame(self):
        return self.read(*struct.unpack("!i", self.read(4)))

    def send(self, *requests):
        self.write(b"".join(text(struct.pack("!ii", self.sent + number, kind) + body)
                            for number, (kind, body) in enumerate(requests, 1)))
        self.sent += len(requests)

    def reply(self):
        """The next reply's code and body. Events that come first are kept."""
        while True:
            frame = self.frame()
            xid, zxid, code = struct.unpack_from("!iqi", frame)
            if xid != -1:
                break
            self.events.append((struct.unpack_from("!i", frame, 16)[0], frame[28:].decode()))
        self.answered += 1
        assert xid == self.answered
        self.zxid = zxid
        return code, frame[16:]

    def code(self, request):
        self.send(request)
        return self.reply()[0]

    def each(self, *requests):
        """Sends them all at once, and returns their bodies. Each must succeed."""
        self.send(*requests)
        replies = [self.reply() for _ in requests]
        assert {code for code, _ in replies} == {0}, {code for code, _ in replies}
        return [body for _, body in replies]

    def do(self, request):
        return self.each(request)[0]

    def heard(self):
        """The events of everything that has been committed, since the last call."""
        self.do(SYNC)
        events, self.events = self.events, []
        return events

    def await_close(self):
        try:
            while True:
                self.frame()
        except Closed:
            self.drop()

    def drop(self):
        self.reader.close()
        self.socket.close()
