"""Times a stdio server from launch to its tool list, beside a bare server on the same SDK.

python -m bench.mcp_start [--rounds 9]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

_BARE = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""
SERVERS = {
    "bare server": ["-c", _BARE],
    "python -m dume.mcp_server": ["-m", "dume.mcp_server"],
    "dume mcp": ["-m", "dume", "mcp"],
}
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
_MESSAGES: list[dict[str, object]] = [
    {"id": 1, "method": "initialize", "params": _HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def seconds_to_tools(arguments: list[str], home: str) -> float:
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | {"DUME_HOME": home},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        for message in _MESSAGES:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                reply = json.loads(server.stdout.readline())
        elapsed = time.perf_counter() - started
        server.stdin.close()
        server.wait()
    assert reply["result"]["tools"], reply
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    count = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as home:
        rounds = [
            [seconds_to_tools(arguments, home) for arguments in SERVERS.values()]
            for _ in range(count + 1)
        ][1:]  # the first warms the caches
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for name, median in zip(SERVERS, medians, strict=True):
        print(f"{name:28} {median:6.3f} s  {median / medians[0]:.2f}x")


if __name__ == "__main__":
    main()
