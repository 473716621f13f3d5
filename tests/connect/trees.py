"""trees.py fill HOSTS COUNT | compare HOSTS HOSTS

Fills an ensemble with nodes of every kind, or walks two as a client and finds them the same.
"""
import random
import sys

from kazoo.client import KazooClient
from kazoo.security import make_acl, make_digest_acl

ACLS = [
    [make_acl("world", "anyone", all=True)],
    [make_digest_acl("alice", "secret", all=True)],
    [make_acl("ip", "10.0.0.0/8", write=True), make_acl("world", "anyone", read=True)],
]
KEPT = "czxid mzxid ctime mtime version aversion".split()
BATCH = 500


def connect(hosts):
    zk = KazooClient(hosts, timeout=60, auth_data=[("digest", "super:test")])
    zk.start(60)
    zk.sync("/")
    return zk


def fill(zk, count):
    pick = random.Random(7)
    for first in range(0, count, BATCH):
        top = f"/filled/{first % 7}/é {first}"
        zk.ensure_path(top)
        batch = zk.transaction()
        for number in range(BATCH):
            path = f"{top}/n@{number}"
            value = pick.choice([b"", pick.randbytes(100)])
            batch.create(path, value, pick.choice(ACLS))
            for _ in range(pick.choice([0, 0, 0, 2])):
                batch.set_data(path, pick.randbytes(20))
            if number % 50 == 0:
                batch.create(f"{path}/gone")
                batch.delete(f"{path}/gone")
        assert not any(isinstance(result, Exception) for result in batch.commit())
        zk.set_acls(f"{top}/n@1", pick.choice(ACLS))
        zk.create(f"{top}/task-", None, sequence=True)
    zk.create("/filled/large", pick.randbytes(1000 * 1000))


def walk(zk):
    """Maps the path of each persistent node to what an import keeps, and lists the parents."""
    found, parents, level = {}, [], ["/"]
    while level:
        asked, level = level, []
        for start in range(0, len(asked), BATCH):
            calls = [(path, zk.get_async(path), zk.get_acls_async(path))
                     for path in asked[start:start + BATCH]]
            for path, get, get_acls in calls:
                data, stat = get.get()
                if not stat.ephemeralOwner:
                    found[path] = data, get_acls.get()[0], [getattr(stat, name) for name in KEPT]
                if stat.cversion:
                    parents.append(path)
                if stat.numChildren:
                    level += [f"{path.rstrip('/')}/{name}" for name in zk.get_children(path)
                              if (path, name) != ("/", "zookeeper")]
    return found, parents


def compare(source, copy):
    (old, parents), (new, _) = walk(source), walk(copy)
    different = [path for path in old.keys() | new.keys() if old.get(path) != new.get(path)]
    assert not different, [(path, old.get(path), new.get(path)) for path in different[:3]]
    for path in parents:
        (name, before), (same, after) = (
            zk.create(f"{path.rstrip('/')}/next-", sequence=True, include_data=True)
            for zk in (source, copy))
        assert name == same, (name, same)
        assert after.czxid >> 32 > before.czxid >> 32, "the epoch is not higher"
    print(f"{len(old)} nodes are the same, as is the next sequential name in {len(parents)}")


if sys.argv[1] == "fill":
    fill(connect(sys.argv[2]), int(sys.argv[3]))
else:
    compare(connect(sys.argv[2]), connect(sys.argv[3]))
