"""Asks Ollama for the context that it really gives a model, which depends on the machine."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from time import monotonic

import msgspec

from dume.core.errors import DumeError
from dume.gateway.upstream.config import Upstream
from dume.gateway.upstream.transport import Pool

_FRESH_SECONDS = 60
_PATIENCE_SECONDS = 1


class _Loaded(msgspec.Struct):
    name: str = ""
    context_length: int = 0


class _Running(msgspec.Struct):
    models: list[_Loaded] | None


class ContextSizes:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._sizes: dict[tuple[str, str], int] = {}  # kept after Ollama unloads the model
        self._asked_at: dict[str, float] = {}
        self._silent: set[str] = set()  # the upstreams that do not tell

    async def for_model(
        self, upstream: Upstream, model: str, headers: Mapping[str, str]
    ) -> Upstream:
        """Until the model is loaded, the usual size is only a guess."""
        if model.endswith(("-cloud", ":cloud")):  # those get all the context that they can take
            return replace(upstream, context_tokens=None)
        key = (upstream.name, model.removesuffix(":latest"))
        is_settled = key in self._sizes or upstream.name in self._silent
        if not is_settled or monotonic() - self._asked_at[upstream.name] > _FRESH_SECONDS:
            await self._ask(upstream, headers)
        if key in self._sizes:
            return replace(upstream, context_tokens=self._sizes[key])
        return replace(upstream, context_is_guessed=upstream.name not in self._silent)

    async def _ask(self, upstream: Upstream, headers: Mapping[str, str]) -> None:
        self._asked_at[upstream.name] = monotonic()
        base, mark, query = upstream.base_url.partition("?")
        root = replace(upstream, base_url=base.removesuffix("/v1") + mark + query)
        with suppress(DumeError):  # the request itself will say that it is down
            loaded = await self._loaded(root, headers)
            if loaded is None:
                self._silent.add(upstream.name)
                return
            self._silent.discard(upstream.name)
            for model in loaded:
                self._sizes[upstream.name, model.name.removesuffix(":latest")] = (
                    model.context_length
                )

    async def _loaded(self, root: Upstream, headers: Mapping[str, str]) -> list[_Loaded] | None:
        with suppress(TimeoutError, msgspec.DecodeError, UnicodeDecodeError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                status, body = await self._pool.fetch(root, "/api/ps", headers)
            models = msgspec.json.decode(body, type=_Running).models or []
            if status == 200 and all(each.context_length > 0 for each in models):
                return models
        return None
