"""For access.sh: random requests by several users through every door, held against a model."""
import collections
import os
import random
import shutil

from access_doors import DOORS, MARK, Unfit, inside, put
from access_model import ALL, NOTHING, Acl, Actor, Refused, Tree

ROOT = Actor("root", 0, [0])
ACTORS = [ROOT, Actor("ann", 1001, [1001, 2000]), Actor("bob", 1002, [2000]),
          Actor("eve", 1003, [1003]), Actor("anonymous"), Actor("team", in_team=True)]
UIDS, GIDS = [0, 1001, 1002, 1003], [0, 1001, 1003, 2000]
FILE_MODES = [0o600, 0o600, 0o640, 0o644, 0o644, 0o660, 0o666, 0o622, 0o444, 0o604]
DIRECTORY_MODES = [0o700, 0o711, 0o750, 0o755, 0o770, 0o777, 0o777, 0o1777, 0o733, 0o766, 0o766]
RIGHTS = [NOTHING, frozenset("r"), frozenset("cdrw"), ALL]
CHANGES = ["make"] * 4 + ["move"] * 4 + ["make_with_acl", "set_acl", "write"] * 2 + [
    "remove", "move_to_data", "chmod", "chown"]
QUESTIONS = ["read", "list", "inspect", "sees_digest", "hear_name", "hear_node"]


class Run:
    def __init__(self, mount, seed, tally):
        self.mount, self.tally = mount, tally
        self.changes, self.last_request = [], None
        self.random = random.Random(seed)
        self.tree = Tree()
        os.mkdir(mount + inside(()))
        put(mount + inside((MARK,)), b"x", os.O_CREAT, 0o644)
        self.doors = [door(mount, self.tree) for door in DOORS]

    def pick(self, fits=lambda path, node: path):
        paths = [path for path, node in sorted(self.tree.nodes.items()) if fits(path, node)]
        if not paths:
            raise Unfit
        return self.random.choice(paths)

    def any_file(self):
        return self.pick(lambda path, node: not node.directory)

    def any_place(self):
        directory = self.pick(lambda path, node: node.directory and len(path) < 3)
        return directory + (self.random.choice("abc"),)

    def any_mode(self, directory):
        return self.random.choice(DIRECTORY_MODES if directory else FILE_MODES)

    def any_acl(self):
        choice, chance = self.random.choice, self.random.random
        uid = choice(UIDS) if chance() < 0.2 else None
        gid = choice(GIDS) if chance() < 0.2 else None
        rights = {"other": choice(RIGHTS), "user": ALL, "group": choice(RIGHTS),
                  "team": choice(RIGHTS[1:])}
        named = {"other": True, "user": uid is not None, "group": gid is not None,
                 "team": chance() < 0.6}
        return Acl(uid, gid, {who: rights[who] for who in rights if named[who]})

    def arguments(self, request):
        """Of a request that root could make, so that only access decides the outcome."""
        nodes, secret = self.tree.nodes, b"secret %d" % len(self.changes)
        if request in ("make", "make_with_acl"):
            path, value = self.any_place(), self.random.choice([b"", secret])
            if path in nodes:
                raise Unfit
            return path, value, self.any_mode(not value) if request == "make" else self.any_acl()
        if request == "move":
            path, to = self.pick(), self.any_place()
            if self.random.random() < 0.5:
                path, to = self.any_file(), self.any_file()
            if to[:len(path)] == path or to in nodes and (nodes[to].directory
                                                          or nodes[path].directory):
                raise Unfit
            return path, to
        if request == "move_to_data":
            return self.any_file(), self.pick(lambda path, node: node.directory)
        if request == "remove":
            return (self.pick(lambda path, node: path and not (
                node.directory and (node.value or self.tree.children(path)))),)
        if request == "read":
            return (self.pick(lambda path, node: node.value),)
        if request == "list":
            return (self.pick(lambda path, node: node.directory),)
        if request.startswith("hear"):
            return (self.any_file(),)
        path = self.pick()
        return path, *{"write": [secret], "chmod": [self.any_mode(nodes[path].directory)],
                       "chown": [self.random.choice(UIDS), self.random.choice(GIDS)],
                       "set_acl": [self.any_acl()]}.get(request, [])

    def ways(self, request):
        return [(door, actor) for door in self.doors for actor in ACTORS
                if hasattr(door, request) and door.for_clients == (actor.uid is None)]

    def compare(self, door, actor, request, arguments):
        self.last_request = type(door).__name__, actor.name, request, *arguments
        try:
            with door.used_by(actor):
                seen = getattr(door, request)(actor, *arguments)
        except Refused:
            seen = Refused
        except Unfit:
            return
        try:
            expected = getattr(self.tree, request)(actor, *arguments)
        except Refused:
            expected = Refused
        assert seen == expected, f"expected {expected}, got {seen}"
        if request in CHANGES and seen is not Refused:
            self.changes.append(self.last_request)
        self.tally[type(door).__name__, request, seen is Refused] += 1

    def is_refused(self, actor, request, arguments):
        try:
            getattr(self.tree.copy(), request)(actor, *arguments)
        except Refused:
            return True
        return False

    def change(self):
        """Tries every way that must fail, and then one that must work."""
        request = self.random.choice(CHANGES)
        arguments, allowed = self.arguments(request), []
        for door, actor in self.ways(request):
            if self.is_refused(actor, request, arguments):
                self.compare(door, actor, request, arguments)
            else:
                allowed.append((door, actor))
        # A door that has not yet made this change goes first.
        allowed = [way for way in allowed
                   if not self.tally[type(way[0]).__name__, request, False]] or allowed
        # Root can do anything, so what the others can do says more.
        if self.random.random() < 0.7:
            allowed = [way for way in allowed if way[1] is not ROOT] or allowed
        if allowed:
            self.compare(*self.random.choice(allowed), request, arguments)
        self.audit(arguments[1] if request.startswith("move") else arguments[0])

    def audit(self, path):
        """The node shows the mode and owners that it should, and only its readers get its value."""
        node = self.tree.nodes.get(path)
        if node:
            facts = os.stat(self.mount + inside(path))
            shown = oct(facts.st_mode & 0o7777), facts.st_uid, facts.st_gid
            assert shown == (oct(node.mode()), node.uid or 0, node.gid or 0), (shown, node)
        if node and node.value:
            self.ask("read", (path,))

    def ask(self, request, arguments):
        for door, actor in self.ways(request):
            self.compare(door, actor, request, arguments)

    def step(self):
        try:
            self.change()
            request = self.random.choice(QUESTIONS)
            self.ask(request, self.arguments(request))
        except Unfit:
            pass


def agree_with_the_model(mount, seeds, steps):
    os.umask(0)
    tally = collections.Counter()
    for seed in map(int, seeds.split()):
        run = Run(mount, seed, tally)
        try:
            for _ in range(int(steps)):
                run.step()
        except Exception:
            print(f"seed {seed}, after these changes:", *run.changes, sep="\n")
            print("the last request was", run.last_request)
            raise
        for path in sorted(run.tree.nodes):
            run.audit(path)
        shutil.rmtree(mount + inside(()))
    untried = [(door.__name__, request, refused) for door in DOORS for refused in (False, True)
               for request in sorted({*CHANGES, *QUESTIONS})
               if hasattr(door, request) and not tally[door.__name__, request, refused]]
    assert not untried, untried
    print(sum(tally.values()), "requests,", sum(tally[key] for key in tally if key[2]), "refused")
