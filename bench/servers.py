"""The servers that benchmarks talk to one request at a time: Dume, a model, and a scripted one."""

import asyncio
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import httpx

from bench.loadkit import rig
from bench.loadkit.client import get

DUME_PORT = 8095
LLAMA_PORT = 8080
CHAT = "/v1/chat/completions"


class Served(NamedTuple):
    http: httpx.Client
    pid: int


@contextmanager
def serving(
    command: Sequence[str | Path], port: int, core: int, env: Mapping[str, str], probe: str
) -> Iterator[Served]:
    with (
        rig.running(command, core, env) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as http,
    ):
        asyncio.run(rig.wait_until_serving(process, port, get(probe)))
        yield Served(http, process.pid)


def dume(
    core: int, env: Mapping[str, str], upstream: str = "", python: str | Path = sys.executable
) -> AbstractContextManager[Served]:
    command = [python, "-m", "dume", "serve", "--port", str(DUME_PORT)]
    if upstream:
        command += ["--upstream", upstream]
    return serving(command, DUME_PORT, core, env, "/health")


def llama(model: Path, context: int, core: int) -> AbstractContextManager[Served]:
    command = ["llama-server", "--model", str(model.absolute()), "--port", str(LLAMA_PORT)]
    command += ["--ctx-size", str(context), "--parallel", "1"]
    command += ["--threads", "1", "--flash-attn", "off"]  # the quickest on one core
    return serving(command, LLAMA_PORT, core, {}, "/health")


@contextmanager
def scripted(answer: Callable[[Any], httpx.Response]) -> Iterator[str]:
    """Gives its base URL. `answer` gets the JSON of each POST."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            response = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(response.status_code)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(response.content)))
            self.end_headers()
            self.wfile.write(response.content)

        def log_message(self, *_: object) -> None:
            """Failures reach the benchmark through Dume, so a log would only be noise."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
