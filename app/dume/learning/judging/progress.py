"""A number that background work keeps under a name: a cursor, a time, or a trial's result."""

from msgspec import msgpack

from dume.core.names import name_hash
from dume.store.contract import SYSTEM_TENANT, Draft, Store
from dume.store.spaces import Space
from dume.store.system import write_system


def read_progress(store: Store, job: str) -> int:
    with store.read(SYSTEM_TENANT) as snapshot:
        raw = snapshot.get(Space.JOB, _key(job))
    return msgpack.decode(raw, type=int) if raw else 0


def save_progress(store: Store, job: str, progress: int) -> None:
    def decide(draft: Draft) -> None:
        draft.put(Space.JOB, _key(job), msgpack.encode(progress))

    write_system(store, decide)


def _key(job: str) -> bytes:
    return name_hash(f"progress {job}")
