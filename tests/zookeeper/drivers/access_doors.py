"""The ways into the tree, for access.py.

A door has a method for each request of the model that it can make, with the same arguments. The
method raises Refused or returns the answer. It raises Unfit if it cannot make this very request.
To test another way in, add a class to DOORS."""
import contextlib
import errno
import os

from kazoo.protocol import serialization as kazoo
from kazoo.security import ACL, Id, make_digest_acl_credential

import wire
from access_model import Refused, require

TOP = "model"
MARK = "mark"  # a file that is written to show that no more events are coming
TEAM = make_digest_acl_credential("team", "password")
PERMISSION_BITS = {"r": 1, "w": 2, "c": 4, "d": 8, "a": 16}


class Unfit(Exception):
    pass


def inside(path):
    return "/" + "/".join((TOP, *path))


def entries_of(acl):
    names = {"user": ("uid", acl.uid), "group": ("gid", acl.gid), "other": ("world", "anyone"),
             "team": ("digest", TEAM)}
    return [(*names[who], rights) for who, rights in acl.rights.items()]


def become(uid, groups):
    os.seteuid(0)
    os.setgroups(groups)
    os.setegid(groups[0])
    os.seteuid(uid)


def put(file, value, flags=0, mode=0):
    descriptor = os.open(file, os.O_WRONLY | flags, mode)
    try:
        os.write(descriptor, value)
    finally:
        os.close(descriptor)


class Door:
    for_clients = False

    def __init__(self, mount, tree):
        self.mount, self.tree = mount, tree

    @contextlib.contextmanager
    def used_by(self, actor):
        become(actor.uid, actor.groups)
        try:
            yield
        except PermissionError as error:
            raise Refused from error
        finally:
            become(0, [0])

    def spell(self, path):
        return inside(path)

    def spell_value(self, path):
        return self.spell(path) + ("/.data" if self.tree.nodes[path].directory else "")

    def stir(self, path):
        """As root, writes the file's own value again, and then the mark."""
        become(0, [0])
        put(self.mount + inside(path), self.tree.nodes[path].value, os.O_TRUNC)
        put(self.mount + inside((MARK,)), b"x", os.O_TRUNC)


class Calls(Door):
    def spell(self, path):
        return self.mount + inside(path)

    def read(self, actor, path):
        with open(self.spell_value(path), "rb") as file:
            return file.read()

    def list(self, actor, path):
        return sorted(set(os.listdir(self.spell(path))) - {".data", MARK})

    def write(self, actor, path, value):
        absent = not self.tree.nodes[path].value
        put(self.spell_value(path), value, os.O_CREAT if absent else os.O_TRUNC, 0o666)

    def make(self, actor, path, value, mode):
        if value:
            put(self.spell(path), value, os.O_CREAT, mode)
        else:
            os.mkdir(self.spell(path), mode)

    def remove(self, actor, path):
        (os.rmdir if self.tree.nodes[path].directory else os.unlink)(self.spell(path))

    def move(self, actor, path, to):
        os.rename(self.spell(path), self.spell(to))

    def move_to_data(self, actor, path, to):
        if self.tree.nodes[to].sticky:  # to the kernel, .data is the directory owner's file
            raise Unfit
        os.rename(self.spell(path), self.spell(to) + "/.data")

    def chmod(self, actor, path, mode):
        os.chmod(self.spell(path), mode)

    def chown(self, actor, path, uid, gid):
        os.chown(self.spell(path), uid, gid)


class FlaggedCalls(Calls):
    """The same calls, with a flag on each name."""

    def spell(self, path):
        name = super().spell(path)
        if path not in self.tree.nodes:
            return name + "@ttl=3600"
        uid = os.geteuid()
        os.seteuid(0)
        version = os.getxattr(name, "user.zk.version").decode()
        os.seteuid(uid)
        return name + "@version=" + version

    def move(self, actor, path, to):
        if not self.tree.nodes[path].grants(actor, "r"):  # checking its version is a read
            raise Unfit
        super().move(actor, path, to)


class Attributes(Door):
    def inspect(self, actor, path):
        os.getxattr(self.mount + inside(path), "user.zk.stat")

    def sees_digest(self, actor, path):
        node = self.tree.nodes[path]
        if node.grants(actor, "a") and not node.grants(actor, "r"):  # the kernel wants both
            raise Unfit
        return TEAM.encode() in os.getxattr(self.mount + inside(path), "user.zk.acl")

    def set_acl(self, actor, path, acl):
        # The kernel has rules of its own for setting any user attribute.
        node = self.tree.nodes[path]
        if node.grants(actor, "a") and (not node.grants(actor, "w")
                                        or node.sticky and not node.is_owned_by(actor)):
            raise Unfit
        text = ",".join(f"{scheme}:{name}:{''.join(sorted(rights))}"
                        for scheme, name, rights in entries_of(acl))
        os.setxattr(self.mount + inside(path), "user.zk.acl", text.encode())


class Txn(Door):
    """It writes to .quorumfs/txn as `quorumfs txn` does."""
    VERBS = ["check", "absent", "create", "write", "append", "mkdir", "rm", "rmdir", "mv"]

    def step(self, verb, path, argument=b"", umask=0):
        mask = [umask] if umask < 128 else [umask & 127 | 128, umask >> 7]
        with open(self.mount + "/.quorumfs/txn", "r+b", buffering=0) as file:
            file.write(bytes([1, *mask, self.VERBS.index(verb), len(path)]) + path.encode()
                       + bytes([len(argument)]) + argument)
            error = int(file.read(100).split()[0])
        if error:
            raise OSError(error, errno.errorcode[error])

    def inspect(self, actor, path):
        self.step("check", inside(path))

    def write(self, actor, path, value):
        self.step("write", self.spell_value(path), value)

    def make(self, actor, path, value, mode):
        if mode & 0o1000:
            raise Unfit
        self.step("create" if value else "mkdir", inside(path), value, ~mode & 0o777)

    def remove(self, actor, path):
        self.step("rmdir" if self.tree.nodes[path].directory else "rm", inside(path))

    def move(self, actor, path, to):
        self.step("mv", inside(path), inside(to).encode())


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


class Stage(Door):
    """It stages and commits through .quorumfs/stage, as a large `push` or `revert` does."""
    CHECK, CREATE, DELETE, SET_DATA = range(4)
    MODE, ONLY_DIRECTORY = 1 << 8, 1 << 12
    FIELDS = sum(1 << bit for bit in (0, 1, 4, 7, 15))  # path, data, flags, type and mode

    def commit(self, kind, path, data=b"", flags=0, node_type=0, mode=0):
        name = inside(path).encode()
        operation = (varint(kind) + varint(self.FIELDS) + varint(len(name)) + name
                     + varint(len(data)) + data + b"".join(map(varint, (flags, node_type, mode))))
        with open(self.mount + "/.quorumfs/stage", "r+b", buffering=0) as file:
            for piece in (b"\1" + operation, b"\2"):
                file.write(piece)
                error = int(file.read(100).split()[0])
                if error:
                    raise OSError(error, errno.errorcode[error])

    def inspect(self, actor, path):
        self.commit(self.CHECK, path)

    def write(self, actor, path, value):
        directory = self.tree.nodes[path].directory
        self.commit(self.SET_DATA, path, value, self.ONLY_DIRECTORY if directory else 0)

    def make(self, actor, path, value, mode):
        self.commit(self.CREATE, path, value, self.MODE, 1 if value else 2, mode)

    def remove(self, actor, path):
        self.commit(self.DELETE, path)


class Watch(Door):
    """It reads .quorumfs/changes as `quorumfs watch` does."""

    def inspect(self, actor, path):
        with open(self.mount + "/.quorumfs/changes", "r+b", buffering=0) as file:
            file.write(f"children {inside(path)}\n".encode())

    def hear_name(self, actor, path):
        with open(self.mount + "/.quorumfs/changes", "r+b", buffering=0) as file:
            file.write(f"tree {inside(())}\n".encode())
            self.stir(path)
            heard = b""
            while not heard.endswith(MARK.encode() + b"\n"):
                heard += file.read(4096)
        require(inside(path).encode() in heard.split())


class Port(Door):
    for_clients = True

    def __init__(self, mount, tree):
        super().__init__(mount, tree)
        self.links = {False: wire.Link(), True: wire.Link()}
        self.links[True].do(wire.packed(kazoo.Auth(0, "digest", "team:password")))

    def used_by(self, actor):
        return contextlib.nullcontext()

    def ask(self, actor, request):
        link = self.links[actor.in_team]
        link.send(request)
        code, body = link.reply()
        require(code not in (wire.NO_AUTH, wire.INVALID_ACL))
        assert code == 0, code
        return body

    @staticmethod
    def wire_acl(acl):
        return [ACL(sum(map(PERMISSION_BITS.get, rights)), Id(scheme, str(name)))
                for scheme, name, rights in entries_of(acl)]

    def read(self, actor, path):
        return wire.value_of(self.ask(actor, wire.get_data(inside(path))))

    def inspect(self, actor, path):
        self.ask(actor, wire.exists(inside(path)))

    def list(self, actor, path):
        body = self.ask(actor, wire.get_children(inside(path)))
        return sorted(set(kazoo.GetChildren.deserialize(body, 0)) - {MARK})

    def sees_digest(self, actor, path):
        return TEAM.encode() in self.ask(actor, wire.packed(kazoo.GetACL(inside(path))))

    def hear_node(self, actor, path):
        link = self.links[actor.in_team]
        link.do(wire.add_watch(inside(())))
        link.heard()
        self.stir(path)
        require((wire.CHANGED, inside(path)) in link.heard())

    def write(self, actor, path, value):
        node = self.tree.nodes[path]
        if node.directory and not node.value and not self.tree.children(path):
            raise Unfit  # it might become a file
        self.ask(actor, wire.set_data(inside(path), value))

    def make_with_acl(self, actor, path, value, acl):
        self.ask(actor, wire.create(inside(path), value, acl=self.wire_acl(acl)))

    def remove(self, actor, path):
        self.ask(actor, wire.delete(inside(path)))

    def set_acl(self, actor, path, acl):
        self.ask(actor, wire.packed(kazoo.SetACL(inside(path), self.wire_acl(acl), -1)))


DOORS = [Calls, FlaggedCalls, Attributes, Txn, Stage, Watch, Port]
