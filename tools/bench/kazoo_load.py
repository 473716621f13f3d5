"""What a mount's events and locks are compared with: kazoo's watches and its Lock recipe.

    kazoo_load.py (event | lock) HOST:PORT,... ms=NUMBER server=NUMBER

Prints the same line as the C load generators, without the CPU time.
"""

import statistics
import sys
import threading
import time
from typing import Callable

from kazoo.client import KazooClient


def connect(host: str) -> KazooClient:
    client = KazooClient(hosts=host)
    client.start()
    return client


def event_timer(writer: KazooClient, watcher: KazooClient) -> Callable[[], float]:
    writer.ensure_path("/kazoo/event")
    watcher.sync("/kazoo/event")

    def once() -> float:
        heard = threading.Event()
        watcher.get("/kazoo/event", watch=lambda _: heard.set())
        began = time.perf_counter()
        writer.set("/kazoo/event", b"v" * 100)
        heard.wait()
        return time.perf_counter() - began

    return once


def lock_timer(client: KazooClient) -> Callable[[], float]:
    lock = client.Lock("/kazoo/lock")

    def once() -> float:
        began = time.perf_counter()
        with lock:
            pass
        return time.perf_counter() - began

    return once


def main(work: str, hosts: str, *words: str) -> None:
    settings = {name: int(value) for name, value in (word.split("=") for word in words)}
    servers = hosts.split(",")
    clients = [connect(servers[(settings["server"] + i) % len(servers)]) for i in range(2)]
    once = event_timer(*clients) if work == "event" else lock_timer(clients[0])
    end = time.monotonic() + settings["ms"] / 1000
    times = []
    while time.monotonic() < end:
        times.append(once() * 1e6)
    cuts = statistics.quantiles(times, n=100)
    mean = statistics.mean(times)
    print(f"{1e6 / mean:.1f} {mean:.2f} {cuts[49]:.2f} {cuts[98]:.2f} {max(times):.2f}")
    for client in clients:
        client.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
