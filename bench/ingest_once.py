"""One ingest by the checkout on `PYTHONPATH`, which may be another than this file's.

It prints its wall and CPU seconds. `bench.against` runs it, so that both are measured alike.
"""

import sys
import time
from pathlib import Path

from bench.ingest import ingest


def main() -> None:
    tree, home = map(Path, sys.argv[1:])
    wall, cpu = time.perf_counter(), time.process_time()
    ingest(tree, home)
    print(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main()
