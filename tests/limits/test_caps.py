"""The cap itself, without which the other tests here would promise less than they seem to."""

import sys
import time

import pytest

from tests.support import caps

resource = pytest.importorskip("resource")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
@pytest.mark.capped(megabytes=50)
def test_the_mark_caps_the_test_and_every_gateway(gateway, new_gateway):
    for each in (gateway, new_gateway().start()):
        cap, _ = resource.prlimit(each.process.pid, resource.RLIMIT_DATA)
        assert 0 < cap - each.status("VmData") < 100 * caps.MB
    with pytest.raises(MemoryError):
        bytes(1000 * caps.MB)


def test_the_cap_ends_a_wait_and_is_lifted():
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    with pytest.raises(caps.OutOfTime), caps.capped(seconds=0.01):
        time.sleep(30)
    assert resource.getrlimit(resource.RLIMIT_DATA) == usual
