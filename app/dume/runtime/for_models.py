"""A runtime for work whose result goes to a model: all that it reads and finds is redacted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from msgspec import structs

from dume.core.names import Entity
from dume.kinds.conversations.model import decode_piece
from dume.kinds.documents.chunks import decode_chunk
from dume.kinds.memories.model import Memory
from dume.kinds.redacted import RedactedSnapshot
from dume.kinds.redacted.keyed import redacted_memory
from dume.recall.hits import Recalled, Recollection, Spoken
from dume.runtime import Runtime
from dume.store.contract import Snapshot, Store, Tenant
from dume.store.spaces import Space


def for_models(runtime: Runtime) -> Runtime:
    """What it commits goes to the store as ever. So never write back what was read through it."""
    return cast(Runtime, _Runtime(runtime))


def redacted_hits(store: Store, tenant: Tenant, hits: list[Recalled]) -> list[Recalled]:
    """Without any passage or turn that has gone meanwhile."""
    clean = []
    with store.read(tenant) as whole:
        snapshot = RedactedSnapshot(whole)
        for hit in hits:
            if isinstance(hit.found, Memory):
                memory = redacted_memory(hit.found)
                clean.append(hit if memory is hit.found else structs.replace(hit, found=memory))
            elif isinstance(hit.found, Spoken):
                if raw := snapshot.get(Space.TURN_TEXT, hit.found.key):
                    found = Spoken(hit.found.key, decode_piece(raw))
                    clean.append(hit if found == hit.found else structs.replace(hit, found=found))
            elif raw := snapshot.get(Space.CHUNK, hit.found.key):
                passage = replace(hit.found, chunk=decode_chunk(raw))
                clean.append(structs.replace(hit, found=passage))
    return clean


class _Wrapper:
    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wrapped, name)


class _Store(_Wrapper):
    @contextmanager
    def read(self, tenant: Tenant) -> Iterator[Snapshot]:
        with self._wrapped.read(tenant) as whole:
            yield RedactedSnapshot(whole)


class _Recall(_Wrapper):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime.recall)
        self._store = runtime.store

    def search(self, tenant: Tenant, entity: Entity, *more: Any, **options: Any) -> Recollection:
        found: Recollection = self._wrapped.search(tenant, entity, *more, **options)
        return replace(found, hits=redacted_hits(self._store, tenant, found.hits))


class _Runtime(_Wrapper):
    @property
    def store(self) -> _Store:
        return _Store(self._wrapped.store)

    @property
    def recall(self) -> _Recall:
        return _Recall(self._wrapped)
