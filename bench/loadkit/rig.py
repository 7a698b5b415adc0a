"""The test rig: a network with only loopback, and processes pinned to cores."""

import asyncio
import ctypes
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.loadkit.client import fetch

CLONE_NEWNET = 0x40000000


def isolate() -> tuple[int, int]:
    """Leave this process and its children only loopback; return the load's and the proxy's core."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        raise SystemExit("The benchmark needs Linux and two cores.")
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        raise SystemExit("No network namespace: run as root or under `unshare --map-root-user`.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))
    # The ends of the list are the least likely to be two threads of one core.
    load_core, *_, proxy_core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {load_core})
    return load_core, proxy_core


@contextmanager
def running(
    command: Sequence[str | Path], core: int | str, env: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server in an empty home, free of the user's settings; show its log on a failure."""
    with TemporaryDirectory() as home, Path(home, "log").open("w+", errors="replace") as log:
        process = subprocess.Popen(
            ["taskset", "--cpu-list", str(core), *command],
            cwd=home,
            env={"PATH": os.environ["PATH"], "HOME": home, **env},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            yield process
        except (OSError, RuntimeError):
            log.seek(0)
            sys.stderr.write(log.read()[-2000:])
            raise
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


async def wait_until_serving(process: subprocess.Popen[bytes], port: int, request: bytes) -> float:
    """Seconds until the request is first answered with a 200."""
    start, status = time.perf_counter(), None
    while process.poll() is None and time.perf_counter() < start + 180:
        with suppress(ConnectionError):
            if (status := (await fetch(port, request)).status) == 200:
                return time.perf_counter() - start
        await asyncio.sleep(0.01)
    raise RuntimeError(f"port {port} never served (exit code {process.poll()}, status {status})")


def find_py_spy(peers: Path) -> str:
    folders = [Path(sys.executable).parent, peers / "py-spy/bin", os.environ["PATH"]]
    if program := shutil.which("py-spy", path=":".join(map(str, folders))):
        return program
    raise SystemExit(f"py-spy is missing: {sys.executable} -m pip install py-spy")


@contextmanager
def profiled(py_spy: str, pid: int, output: Path) -> Iterator[None]:
    kind = {".svg": "flamegraph", ".json": "speedscope"}.get(output.suffix, "raw")
    flags = ["--nonblocking", "--rate", "250", "--format", kind, "--output", str(output)]
    with subprocess.Popen([py_spy, "record", "--pid", str(pid), *flags], stdout=sys.stderr) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
    if spy.returncode != 0:
        raise RuntimeError(f"py-spy failed with exit code {spy.returncode}")
