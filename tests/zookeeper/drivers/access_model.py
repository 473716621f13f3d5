"""Who may read and change what, as docs/access.md says it. It shares no code with the engine.

Each request is a method of Tree. It raises Refused, or else returns the answer and makes the
change. Paths are tuples of names. Rights are sets of the letters cdrwa."""
from collections import namedtuple
from dataclasses import dataclass, field, replace

# A protocol client has no uid. One that is in the team has the team's password.
Actor = namedtuple("Actor", "name uid groups in_team", defaults=[None, (), False])
Acl = namedtuple("Acl", "uid gid rights")
SHIFTS = {"user": 6, "group": 3, "other": 0}
ALL, NOTHING = frozenset("cdrwa"), frozenset()


class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused


@dataclass
class Node:
    directory: bool
    value: bytes = b""
    uid: int = None
    gid: int = None
    rights: dict = field(default_factory=lambda: dict.fromkeys([*SHIFTS, "team"], NOTHING))
    closed: set = field(default_factory=set)  # the classes that may not search it
    sticky: bool = False
    origin: str = "mode"  # of its ACL; or "explicit" or "inherited"

    def class_of(self, actor):
        if actor.uid is not None and actor.uid == self.uid:
            return "user"
        return "group" if self.gid in actor.groups else "other"

    def grants(self, actor, letter):
        return (actor.uid == 0 or letter in self.rights[self.class_of(actor)]
                or actor.in_team and letter in self.rights["team"])

    def lets_through(self, actor):
        return (actor.uid == 0 or self.class_of(actor) not in self.closed
                or actor.in_team and "r" in self.rights["team"])

    def is_owned_by(self, actor):
        return actor.uid == 0 or self.class_of(actor) == "user"

    def mode(self):
        return self.sticky << 9 | sum(
            (4 * ("r" in self.rights[who]) + 2 * ("w" in self.rights[who])
             + (self.directory and who not in self.closed)) << shift
            for who, shift in SHIFTS.items())

    def take_mode(self, mode):
        for who, shift in SHIFTS.items():
            old = self.rights[who]
            changing = old - {"r"} if "w" in old else set("cdw")
            self.rights[who] = ((changing if mode >> shift & 2 else NOTHING)
                                | ({"r"} if mode >> shift & 4 else NOTHING))
        self.rights["user"] |= {"a"}
        self.closed = {who for who, shift in SHIFTS.items() if not mode >> shift & 1}
        self.sticky = bool(mode & 0o1000)
        self.uid, self.gid = self.uid or 0, self.gid or 0

    def take_acl(self, acl):
        owners = self.rights["user"] if self.uid is not None else ALL
        self.rights = {"other": NOTHING, "team": NOTHING, "user": owners, **acl.rights}
        self.rights.setdefault("group", self.rights["other"])
        self.uid = self.uid if acl.uid is None else acl.uid
        self.gid = (self.gid or None) if acl.gid is None else acl.gid
        self.closed -= {who for who in SHIFTS if "r" in self.rights[who]}
        self.origin = "explicit"

    def may_name(self, actor, uid, gid):
        return actor.uid == 0 or uid in (None, self.uid) and gid in (None, self.gid, *actor.groups)


class Tree:
    def __init__(self):
        self.nodes = {(): Node(True)}
        self.nodes[()].take_mode(0o777)

    def copy(self):
        tree = Tree()
        tree.nodes = {path: replace(node, rights=dict(node.rights), closed=set(node.closed))
                      for path, node in self.nodes.items()}
        return tree

    def children(self, path):
        return sorted(below[-1] for below in self.nodes if below and below[:-1] == path)

    def reach(self, actor, path):
        for depth in range(len(path)):
            require(self.nodes[path[:depth]].lets_through(actor))
        return self.nodes.get(path)

    def use_value(self, actor, path, letter):
        node = self.reach(actor, path)
        require(node.grants(actor, letter) and (not node.directory or node.lets_through(actor)))
        return node

    def check_arrival(self, actor, path):
        self.reach(actor, path)
        require(self.nodes[path[:-1]].grants(actor, "c"))

    def check_removal(self, actor, path):
        node, parent = self.reach(actor, path), self.nodes[path[:-1]]
        require(parent.grants(actor, "d"))
        require(not parent.sticky or parent.is_owned_by(actor) or node.is_owned_by(actor)
                or actor.uid is None and node.uid is None)

    def share(self, node, above):
        """The group and others get what the directory gives them."""
        while (self.nodes[above].origin == "inherited" and not self.nodes[above].mode() & 0o77
               and self.nodes[above[:-1]].origin != "mode"):
            above = above[:-1]
        source, rights = self.nodes[above], node.rights
        most = rights["other"] if source.sticky else ALL
        rights["other"] = source.rights["other"] & most if "r" in rights["other"] else NOTHING
        given = source.rights["group" if source.gid == node.gid else "other"]
        rights["group"] = rights["group"] & given | rights["other"]
        node.closed |= {who for who in ("group", "other") if not rights[who]}
        node.origin = "inherited"

    def read(self, actor, path):
        return self.use_value(actor, path, "r").value

    def inspect(self, actor, path):
        require(self.reach(actor, path).grants(actor, "r"))

    def list(self, actor, path):
        self.inspect(actor, path)
        return self.children(path)

    def sees_digest(self, actor, path):
        node = self.reach(actor, path)
        require(node.grants(actor, "r") or node.grants(actor, "a"))
        return bool(node.rights["team"]) and node.grants(actor, "a")

    def hear_name(self, actor, path):
        self.reach(actor, path)
        for depth in range(len(path)):
            self.inspect(actor, path[:depth])

    hear_node = inspect

    def write(self, actor, path, value):
        self.use_value(actor, path, "w").value = value

    def make(self, actor, path, value, mode):
        self.check_arrival(actor, path)
        parent = self.nodes[path[:-1]]
        node = self.nodes[path] = Node(not value, value, actor.uid, actor.groups[0])
        node.take_mode(mode)
        if parent.origin != "mode":
            node.rights["team"] = parent.rights["team"]
            self.share(node, path[:-1])

    def make_with_acl(self, actor, path, value, acl):
        self.check_arrival(actor, path)
        require(self.nodes[path[:-1]].may_name(actor, acl.uid, acl.gid))
        self.nodes[path] = Node(not value, value)
        self.nodes[path].take_acl(acl)

    def remove(self, actor, path):
        self.check_removal(actor, path)
        del self.nodes[path]

    def move(self, actor, path, to):
        self.check_removal(actor, path)
        self.check_arrival(actor, to)
        node, old = self.nodes[path], self.nodes.get(to)
        require(not node.directory or path[:-1] == to[:-1] or node.grants(actor, "w"))
        if old:
            self.check_removal(actor, to)
            if node.grants(actor, "a") and (node.origin == "inherited" or not node.rights["team"]):
                node.rights["team"] = old.rights["team"]
                if old.origin == "explicit" and (node.origin == "inherited" or old.rights["team"]):
                    node.origin = "explicit"
                elif node.origin == "mode" and old.rights["team"]:
                    node.origin = "explicit"
        for below in [below for below in self.nodes if below[:len(path)] == path]:
            self.nodes[to + below[len(path):]] = self.nodes.pop(below)

    def move_to_data(self, actor, path, to):
        value = self.read(actor, path)
        self.check_removal(actor, path)
        self.write(actor, to, value)
        del self.nodes[path]

    def chmod(self, actor, path, mode):
        node = self.reach(actor, path)
        require(node.is_owned_by(actor))
        opens = mode & ~node.mode() & 4
        node.take_mode(mode)
        if opens and node.origin == "inherited" and self.nodes[path[:-1]].origin != "mode":
            self.share(node, path[:-1])

    def chown(self, actor, path, uid, gid):
        node = self.reach(actor, path)
        require(node.is_owned_by(actor) and node.may_name(actor, uid, gid))
        node.take_mode(node.mode())
        node.uid, node.gid = uid, gid

    def set_acl(self, actor, path, acl):
        node = self.reach(actor, path)
        require(node.grants(actor, "a") and node.may_name(actor, acl.uid, acl.gid))
        node.take_acl(acl)
