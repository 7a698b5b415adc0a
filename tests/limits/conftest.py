import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which `keeper` has."""

    def __init__(self, keeper, inside):
        self.keeper = keeper
        self.inside = inside  # its path for a process that has entered the namespace
        self.path = Path(f"/proc/{keeper}/root{inside}")
        self._filler = self.path / "filler"

    def fill(self, *, but_pages=0):
        with self._filler.open("ab", buffering=0) as filling:
            for size in (1 << 20, 4096):
                with suppress(OSError):
                    while True:
                        filling.write(bytes(size))
            filling.truncate(filling.tell() - but_pages * 4096)

    def free(self):
        self._filler.unlink()


@pytest.fixture
def small_disk(tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs Linux's mounts")
    script = 'mount -t tmpfs -o size=24m,mode=700 small "$0" && echo mounted && cat'
    command = [shutil.which("unshare") or pytest.skip("unshare is not installed")]
    command += ["--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        if keeper.stdout.readline() != b"mounted\n":
            pytest.skip("this system allows no mount namespace")
        yield SmallDisk(keeper.pid, tmp_path)
