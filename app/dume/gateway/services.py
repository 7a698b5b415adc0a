"""What the gateway's requests share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from dume.access.incoming import Incoming
from dume.core.errors import DumeError
from dume.gateway.batched_writer import BatchedWriter
from dume.gateway.capture import Capturer
from dume.gateway.echo import ECHO_MODEL
from dume.gateway.extraction.learner import Learner
from dume.gateway.histories import Histories
from dume.gateway.saved import SavedCache
from dume.gateway.scribe import Scribe
from dume.gateway.stages import Stages
from dume.gateway.upstream.config import Upstream, Upstreams
from dume.gateway.upstream.context_sizes import ContextSizes
from dume.gateway.upstream.credentials import for_login
from dume.gateway.upstream.transport import Pool
from dume.runtime import Runtime

_SWEEP_SECONDS = 1


class Services:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.upstreams = Upstreams(runtime.settings)
        self.pool = Pool()
        self.stages = Stages()
        self.scribe = Scribe(runtime)
        self.cache_writer = BatchedWriter(runtime)
        self.capturer = Capturer(runtime)
        self.histories = Histories(runtime.store)
        self.saved = SavedCache(runtime.store, runtime.settings)
        self.learner = Learner(runtime)
        self.recalls = ThreadPoolExecutor(4, "recall")  # a busy index must not hold up other work
        self._context_sizes = ContextSizes(self.pool)
        self._sweeper: asyncio.TimerHandle | None = None

    def sweep_soon(self) -> None:
        """The caches lose what is forgotten by a timer, since another process may have done it."""
        if self._sweeper is None:
            self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)

    def _sweep(self) -> None:
        self._sweeper = None
        self.histories.sweep()
        with suppress(DumeError):  # requests report it
            self.saved.sweep()
        if len(self.histories) or len(self.saved):
            self.sweep_soon()

    def choose_upstream(self, model: str, request: Incoming) -> Upstream:
        if request.run and request.run.provider:
            provider = for_login(request.run.provider, request.headers)
            return self.upstreams.for_client(model, provider)
        return self.upstreams.for_model(model)

    async def upstream_for(self, model: str, request: Incoming) -> Upstream:
        upstream = self.choose_upstream(model, request)
        if upstream.tells_context and model != ECHO_MODEL:
            headers = headers_for_own_call(upstream, request)
            return await self._context_sizes.for_model(upstream, model, headers)
        return upstream

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        self.recalls.shutdown(wait=False, cancel_futures=True)
        await self.scribe.drain()
        await self.capturer.drain()
        await self.pool.close()
        await asyncio.to_thread(self.learner.close)


def headers_for_own_call(upstream: Upstream, request: Incoming) -> dict[str, str]:
    """A key that a client lends by `dume run`, or to a table, is for its own requests alone."""
    is_lent = upstream.takes_client_keys and not upstream.is_default
    if request.run or is_lent or upstream.is_stranger:
        return {}
    return request.headers
