"""A cap on memory and time, which a test takes with `@pytest.mark.capped`.

Each gateway may take `megabytes` more than it had when the test began or when it became ready. The
test's own process, which also plays the client and the upstream, gets more, and so do the programs
that it starts. Only Linux caps memory. A cap is far above what is used: speed is for `bench/`.
"""

import signal
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

MB = 1 << 20
_OWN_MEGABYTES = 500
_STARTING_MEGABYTES = 500
_AGAIN_SECONDS = 5  # a test that has run out of time may hang in its clean-up too

_in_force = []


class OutOfTime(BaseException):
    """No `except Exception` of the code under test catches it."""


@contextmanager
def capped(processes=(), *, megabytes=400, seconds=120):
    """`processes` are the ids of the gateways that run already."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            stack.enter_context(_deadline(seconds))
        if sys.platform == "linux":
            _in_force.append((stack, megabytes))
            stack.callback(_in_force.pop)
            hold("self", _OWN_MEGABYTES)
            for pid in processes:
                hold(pid)
        yield


def is_in_force():
    return bool(_in_force)


def hold_while_starting(pid):
    hold(pid, _STARTING_MEGABYTES)


def hold(pid, spare_megabytes=0):
    """Cap the process from its present size until the test ends, if the test is capped."""
    if not _in_force:
        return
    import resource

    def set_limit(limit):
        with suppress(ProcessLookupError):
            return resource.prlimit(0 if pid == "self" else pid, resource.RLIMIT_DATA, limit)

    stack, megabytes = _in_force[-1]
    with suppress(FileNotFoundError, ProcessLookupError, IndexError):  # it has ended
        cap = size_of(pid, "VmData") + (megabytes + spare_megabytes) * MB
        before = set_limit((cap, resource.getrlimit(resource.RLIMIT_DATA)[1]))
        if before:
            stack.callback(set_limit, before)


def size_of(pid, name):
    """One of the sizes that Linux gives of a process, in bytes."""
    lines = Path(f"/proc/{pid}/status").read_text()
    return int(lines.partition(f"{name}:")[2].split()[0]) << 10


@contextmanager
def _deadline(seconds):
    def give_up(*_):
        raise OutOfTime(f"not done in {seconds} s")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
