"""What the gateway's requests share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from dume.gateway.extraction.learner import Learner
from dume.gateway.jotter import Jotter
from dume.gateway.pool import Pool
from dume.gateway.scribe import Scribe
from dume.gateway.upstreams import Upstreams
from dume.runtime import Runtime


class Services:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.upstreams = Upstreams(runtime.settings)
        self.pool = Pool()
        self.scribe = Scribe(runtime)
        self.jotter = Jotter(runtime)
        self.learner = Learner(runtime)
        self.recalls = ThreadPoolExecutor(4, "recall")  # a busy index must not hold up other work

    async def close(self) -> None:
        self.recalls.shutdown(wait=False, cancel_futures=True)
        await self.scribe.drain()
        await self.pool.close()
        await asyncio.to_thread(self.learner.close)
