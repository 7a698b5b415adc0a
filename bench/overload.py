"""What a gateway on its default settings does under requests and replies that are far too large.

    python -m bench.overload [--only WORDS]

Each case gets a new server, capped at 3 GB of data. Meanwhile /health is asked twenty times a
second. Peak memory is the process's highest resident size.
"""

import argparse
import gzip
import json
import multiprocessing
import re
import resource
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from bench import servers
from bench.loadkit import rig
from bench.loadkit.report import table
from bench.servers import CHAT

MB = 1 << 20
UPSTREAM_PORT = 8081
URL = f"http://127.0.0.1:{servers.DUME_PORT}"
CAP_BYTES = 3 << 30
PROSE = "The build failed again, so we looked at the logs of the second worker. "
MARKUP = "<div class='a'><p>[x](y) `z` **dume** <task>\n```\n> q\n</p>"


class Case(NamedTuple):
    name: str
    body: Callable[[], bytes]
    at_once: int = 1
    path: str = CHAT
    reply: str = "plain"
    headers: tuple[tuple[str, str], ...] = ()


def repeated(text: str, size: int) -> str:
    return text * (size // len(text))


def chat(*messages: Any, **fields: Any) -> bytes:
    roles = ("user", "assistant")
    listed = [{"role": roles[n % 2], "content": each} for n, each in enumerate(messages)]
    return json.dumps({"model": "mock", "messages": listed, **fields}).encode()


def with_image(size: int) -> bytes:
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * size}}
    return chat([{"type": "text", "text": "What is this?"}, image])


def with_history(text: str, size: int, turns: int) -> bytes:
    return chat(*[repeated(text, size // (2 * turns))] * (2 * turns), "And now?")


def form(size: int) -> bytes:
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.bin"\r\n\r\n'
    return head + b"\r\n--\0" * (size // 5) + b"\r\n--b--\r\n"


GZIP = (("content-encoding", "gzip"),)
CASES = [
    Case("twelve 60 MB messages", lambda: chat(repeated(PROSE, 60 * MB)), 12),
    Case("twelve 60 MB histories", lambda: with_history(PROSE, 60 * MB, 500), 12),
    Case("twelve 60 MB images", lambda: with_image(60 * MB), 12),
    Case("twelve 60 MB in gzip", lambda: gzip.compress(chat("a" * 60 * MB)), 12, headers=GZIP),
    Case("a hundred 7 MB histories", lambda: with_history(PROSE, 7 * MB, 100), 100),
    Case("20 MB of empty parts", lambda: chat([{}] * 5 * MB)),
    Case("fifty with 240,000 parts", lambda: chat([{}] * 240_000), 50),
    Case("60 MB of [] to REST", lambda: b"[" + b"[]," * 20 * MB + b"[]]", path="/api/mutate"),
    Case("60 MB of [] to MCP", lambda: b"[" + b"[]," * 20 * MB + b"[]]", path="/mcp"),
    Case("200,000 [] to MCP", lambda: b"[" + b"[]," * 200_000 + b"[]]", path="/mcp"),
    Case(
        "400,000 unknown fields to REST",
        lambda: json.dumps({"registers": [0] * 10, **dict.fromkeys(range(400_000), 0)}).encode(),
        path="/v1/dume/state/batch",
    ),
    Case(
        "a 60 MB value to REST",
        lambda: json.dumps({"opcode": "A", "value": repeated(PROSE, 60 * MB)}).encode(),
        path="/api/mutate",
    ),
    Case(
        "a 60 MB upload of near boundaries",
        lambda: form(60 * MB),
        path="/dume/ingest/upload",
        headers=(("content-type", "multipart/form-data; boundary=b"),),
    ),
    Case("6 MB of markup, then a directive", lambda: with_history(MARKUP, 6 * MB, 20), reply="set"),
    Case("a 30 MB message of markup", lambda: chat(repeated(MARKUP, 30 * MB)), reply="set"),
    Case("a 300 MB stream", lambda: chat("Go on.", stream=True), reply="stream"),
    Case("a 300 MB reply", lambda: chat("Go on."), reply="whole"),
]


class Model(BaseHTTPRequestHandler):
    """Closes each connection, which is how its replies end."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        kind = self.headers["x-reply"]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if kind == "stream" else "text/json")
        self.end_headers()
        if kind == "stream":
            delta = {"choices": [{"delta": {"content": PROSE * 10}}]}
            events = repeated(f"data: {json.dumps(delta)}\n\n", MB).encode()
            self.wfile.writelines([*[events] * 300, b"data: [DONE]\n\n"])
            return
        if kind == "whole":
            start, end = b'{"choices": [{"message": {"content": "', b'"}}]}'
            self.wfile.writelines([start, *[b"a" * MB] * 300, end])
            return
        text = "dume: set db=pg" if kind == "set" else "Fine."
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def ask_for_health(starter: Connection) -> None:
    waits = []
    with httpx.Client(timeout=120, trust_env=False) as http:
        starter.send("ready")
        while not starter.poll(0.05):
            waits.append(http.get(f"{URL}/health").elapsed.total_seconds())
    starter.send(waits)


@contextmanager
def health_waits() -> Iterator[list[float]]:
    """Another process asks, or it would also time its own wait behind the senders' threads."""
    waits: list[float] = []
    asker, its_end = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=ask_for_health, args=(its_end,), daemon=True)
    process.start()
    its_end.close()
    asker.recv()
    yield waits
    time.sleep(1)  # what is stored is stored after the reply
    asker.send("stop")
    waits += asker.recv()
    process.join()


def send(case: Case, body: bytes) -> int:
    headers = {"content-type": "application/json", "x-reply": case.reply, **dict(case.headers)}
    headers["accept"] = "application/json, text/event-stream"
    pieces = (body[start : start + MB] for start in range(0, len(body), MB))
    headers["content-length"] = str(len(body))
    options: dict[str, Any] = {"headers": headers, "timeout": 300, "trust_env": False}
    with httpx.stream("POST", URL + case.path, content=pieces, verify=False, **options) as reply:
        for _ in reply.iter_raw():
            pass
        return reply.status_code


def run(case: Case, core: int) -> list[str]:
    body = case.body()
    with servers.dume(core, {}, f"http://127.0.0.1:{UPSTREAM_PORT}/v1") as server:
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        server.http.get("/openapi.json")
        with health_waits() as waits, ThreadPoolExecutor(case.at_once) as senders:
            began = time.monotonic()
            statuses = Counter(senders.map(send, [case] * case.at_once, [body] * case.at_once))
            seconds = time.monotonic() - began
        [peak] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    answers = ", ".join(f"{count} x {status}" for status, count in sorted(statuses.items()))
    row = [case.name, answers, f"{seconds:.1f}", f"{int(peak) >> 10:,}", f"{max(waits):.2f}"]
    print(*row, sep="  ", file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", default=[""], help="words from the cases' names")
    only = parser.parse_args().only
    _, core = rig.isolate()
    ThreadingHTTPServer.request_queue_size = 256
    model = ThreadingHTTPServer(("127.0.0.1", UPSTREAM_PORT), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    rows = [run(case, core) for case in CASES if any(word in case.name for word in only)]
    print(table(["case", "answers", "seconds", "peak MB", "slowest /health, s"], rows))


if __name__ == "__main__":
    main()
