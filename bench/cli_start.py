"""Time `dume get` beside a bare import of pydantic-settings: python -m bench.cli_start

The two take turns, and their median wall times are compared.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

DUME = (sys.executable, "-m", "dume")
GET = (*DUME, "get", "db")
PEER = (sys.executable, "-c", "import pydantic_settings")


def seconds(command: tuple[str, ...], home: str) -> float:
    environment = {**os.environ, "DUME_HOME": home}
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as home:
        seconds((*DUME, "set", "db=postgres"), home)
        pairs = [(seconds(GET, home), seconds(PEER, home)) for _ in range(runs)]
    ours, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"dume get                  {ours * 1000:6.0f} ms")
    print(f"import pydantic_settings  {peer * 1000:6.0f} ms")
    print(f"ratio                     {ours / peer:6.2f} ({runs} runs)")


if __name__ == "__main__":
    main()
