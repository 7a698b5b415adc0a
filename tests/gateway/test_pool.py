import asyncio
import socket

import pytest

from dume.core.errors import UpstreamTimeoutError
from dume.gateway.upstream.config import Upstream
from dume.gateway.upstream.transport import Pool


def test_an_upstream_that_never_reads_a_large_request_times_out():
    async def send(port):
        upstream = Upstream("stuck", f"http://127.0.0.1:{port}/v1", 0.2, None, "pinned", "system")
        pool = Pool()
        try:
            async with asyncio.timeout(10):
                await pool.send(upstream, "POST", "/chat/completions", {}, b" " * (32 << 20))
        finally:
            await pool.close()

    with socket.create_server(("127.0.0.1", 0)) as stuck, pytest.raises(UpstreamTimeoutError):
        asyncio.run(send(stuck.getsockname()[1]))
