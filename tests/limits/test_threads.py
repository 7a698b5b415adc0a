"""However many requests wait, a worker has a bounded number of threads and child processes."""

import asyncio
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

import aiohttp
import pytest

from dume.store.write_lock import WriteLock
from dume.surfaces.server.main import MAX_THREADS
from tests.support import chat
from tests.support.gateway import wait_until

pytestmark = [
    pytest.mark.capped(megabytes=1500),  # a thread's stack counts as 8, though little is used
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's list of threads"),
]

AT_EACH_DOOR = 120


@pytest.fixture
def stalled(new_gateway):
    """A gateway in which each write keeps its thread, until the lock is released."""
    gateway = new_gateway().start()
    with closing(WriteLock(gateway.home / "store" / "write.lock", 10)) as gateway.lock:
        yield gateway


def session(gateway):
    return aiohttp.ClientSession(gateway.url, connector=aiohttp.TCPConnector(limit=0))


async def answer(http, path, **options):
    async with http.post(path, **options) as response:
        return response.status, await response.text()


def at_each_door(http, number):
    fact = {"opcode_name": "tool", "value": number}
    call = {"name": "dume_commit_state", "arguments": fact}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"accept": "application/json, text/event-stream"}
    turn = chat.body(f"dume: remember Shelf {number} is in Leeds.", model="dume-echo")
    once = {"idempotency-key": f"write-{number}"}  # without it, a small write needs no thread
    return [
        answer(http, "/api/mutate", json={"opcode": "rest", "value": number}, headers=once),
        answer(http, "/mcp", json=message, headers=accept),
        answer(http, chat.PATH, json=turn),
    ]


def threads_of(process):
    return list(Path(f"/proc/{process}/task").iterdir())


def children_of(process):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if f"\nPPid:\t{process}\n" in status.read_text():
                children.append(status.parent.name)
    return children


def test_a_crowd_at_every_door_waits_for_the_same_threads(stalled):
    counts = []

    async def look(http):
        async with http.get("/health") as health:
            assert health.status == 200
        counts.append(len(threads_of(stalled.process.pid)))
        await asyncio.sleep(0.02)

    async def crowd():
        async with session(stalled) as http:
            await asyncio.gather(*at_each_door(http, -1))  # each door has loaded
            stalled.lock.acquire(10)
            requests = [each for n in range(AT_EACH_DOOR) for each in at_each_door(http, n)]
            answers = asyncio.gather(*requests)
            while len(counts) < 15 or not 80 < counts[-15] == counts[-1]:
                assert not answers.done(), f"the pools never filled: {max(counts)} threads"
                await look(http)
            stalled.lock.release()
            while not answers.done():
                await look(http)
            return {status for status, _ in answers.result()}

    assert asyncio.run(crowd()) == {200}
    assert max(counts) <= MAX_THREADS + os.cpu_count()  # NumPy's


def test_a_crowd_of_ingests_takes_four_processes_and_leaves_threads_for_others(stalled):
    def upload(http):
        form = aiohttp.FormData()
        form.add_field("files", b"%PDF-1.4", filename="a.pdf")  # always read in a child
        return asyncio.create_task(answer(http, "/dume/ingest/upload", data=form))

    async def crowd():
        async with session(stalled) as http:
            stalled.lock.acquire(10)
            uploads = [upload(http) for _ in range(40)]
            in_turn = asyncio.as_completed(uploads)
            first = [await next(in_turn) for _ in range(8)]
            wait_until(lambda: len(children_of(stalled.process.pid)) >= 4)
            assert stalled.entity("default").state() == {}
            children = children_of(stalled.process.pid)
            for each in uploads:
                each.cancel()
            return first, children

    first, children = asyncio.run(crowd())

    assert all(status == 503 and "32 ingests" in text for status, text in first)
    assert len(children) == 4
