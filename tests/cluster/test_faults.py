"""Nodes and the database are killed under concurrent writers, in a seeded order."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import httpx

from dume.store.postgres.store import PostgresStore
from tests.support.cluster import cli_of, start_nodes
from tests.support.gateway import wait_until

SEED = int(os.environ.get("FAULT_SEED", 1))
WRITERS = 6


class Writers:
    """Half set keys of their own; half add to one counter, by compare-and-set."""

    def __init__(self, nodes):
        self.nodes, self.stopping = nodes, threading.Event()
        self.keys, self.counts, self.statuses = {}, [], set()

    def run(self, writer):
        dice = random.Random(f"{SEED} {writer}")
        with httpx.Client(timeout=0.5, trust_env=False, verify=False) as http:
            for number in count():
                if self.stopping.wait(0.005):
                    return
                url = dice.choice(self.nodes).url
                with suppress(httpx.TransportError):
                    self.set(http, url, writer, number) if writer % 2 else self.add(http, url)

    def set(self, http, url, writer, number):
        key = f"W{writer}_{number}"
        if self.mutate(http, url, entity_id="keys", opcode=key, value=number):
            self.keys[key] = number

    def add(self, http, url):
        if (read := http.get(f"{url}/api/registers/counter")).status_code == 200:
            (now,) = read.json()["registers"]
            value, fields = now["human_value"] + 1, {"if_revision": now["revision"]}
            if self.mutate(http, url, entity_id="counter", opcode="N", value=value, **fields):
                self.counts.append(value)

    def mutate(self, http, url, **body):
        status = http.post(f"{url}/api/mutate", json=body).status_code
        self.statuses.add(status)
        return status == 200

    def await_progress(self):
        keys, counts = len(self.keys) + 8, len(self.counts) + 2
        wait_until(lambda: len(self.keys) >= keys and len(self.counts) >= counts, timeout=60)


def test_no_acknowledged_write_is_lost(own_postgres, new_gateway):
    nodes = start_nodes(new_gateway, own_postgres.url, 3, DUME_DATABASE_TIMEOUT="1")
    nodes[0].entity("counter").set(N=0)
    writers, dice = Writers(nodes), random.Random(SEED)

    def kill_node(node):
        node.kill()
        writers.await_progress()
        node.start()

    def pause_node(node):
        node.process.send_signal(signal.SIGSTOP)
        writers.await_progress()
        node.process.send_signal(signal.SIGCONT)

    def kill_database(_):
        own_postgres.crash()
        own_postgres.start()

    def kill_both(node):
        node.kill()
        kill_database(node)
        node.start()

    faults = [kill_node, kill_node, pause_node, kill_database, kill_database, kill_both]
    with ThreadPoolExecutor(WRITERS) as pool:
        running = [pool.submit(writers.run, writer) for writer in range(WRITERS)]
        try:
            for fault in dice.sample(faults, len(faults)):
                writers.await_progress()
                time.sleep(dice.random() / 10)
                fault(dice.choice(nodes))
            writers.await_progress()
        finally:
            writers.stopping.set()
    assert [each.result() for each in running] == [None] * WRITERS
    assert writers.statuses <= {200, 412, 503}
    assert len(set(writers.counts)) == len(writers.counts)

    for node in nodes:  # each drains the writes of clients that gave up
        node.process.terminate()
    assert all(node.process.wait(60) in (0, -signal.SIGTERM) for node in nodes)
    feeds = []
    for home in [*(node.home for node in nodes), nodes[0].folder / "new"]:
        with closing(PostgresStore(home / "store", own_postgres.url, 20)) as store:
            assert store.catch_up()
            feeds.append(list(store.changes(0)))
    assert feeds[0] == feeds[1] == feeds[2] == feeds[3]
    cli = cli_of(nodes[0])
    stored = cli.json("state", "--entity", "keys")["registers"]
    assert writers.keys.items() <= {(each["opcode_name"], each["human_value"]) for each in stored}
    assert len({each["opcode"] for each in stored}) == len(stored)
    history = cli.json("history", "--entity", "counter", "--limit", 1000)["history"]
    values = [each["human_value"] for each in history]
    assert values == [*range(values[0], values[-1] - 1, -1)] and values[0] >= max(writers.counts)
    assert cli.json("check")["faults"] == []
