"""CPU time and memory of a process and its live descendants (Linux)."""

import re
import time
from contextlib import suppress
from pathlib import Path


def tree(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
            children.setdefault(parent, []).append(int(stat.parent.name))
    pids = [root]
    for pid in pids:
        pids.extend(children.get(pid, ()))
    return pids


def cpu_ms(pids: list[int]) -> float:
    """User + system time of all threads: /proc/PID/stat's counter without its 10 ms rounding."""
    total = 0.0
    for pid in pids:
        with suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns
    return total * 1000


def rss_mb(pids: list[int]) -> float:
    """Summed resident size; pages shared between the processes count once for each."""
    total = 0
    for pid in pids:
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
    return total / 1024


def mapped_data_mb(pids: list[int]) -> float:
    """The part of that which is LMDB's files: the system's cache, which it may drop at any time."""
    maps = (Path(f"/proc/{pid}/smaps") for pid in pids)
    text = "".join(each.read_text() for each in maps if each.exists())
    return sum(map(int, re.findall(r"data\.mdb\n(?:.*\n)+?Rss: +(\d+)", text))) / 1024
