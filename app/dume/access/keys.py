"""API keys. Only a hash is stored; the keys are random, so a slow hash would add nothing."""

import hashlib
import secrets
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core.errors import NotFoundError, excerpt
from dume.core.names import Entity
from dume.store.contract import Draft, Snapshot, Tenant, tenant_named
from dume.store.spaces import Space

KEY_PREFIX = "dume-sk-"
PLACEHOLDER_KEY = "dume-local"


class ApiKey(Struct, frozen=True):
    id: str
    tenant: str
    name: str = ""
    entity: str | None = None
    read_only: bool = False
    created: int = 0
    revoked: bool = False
    # None leaves a limit to the server's settings, and 0 lifts it.
    requests_per_minute: int | None = None
    storage_bytes: int | None = None
    personal: str | None = None  # the entity that is its holder's own


_decode = lru_cache(maxsize=1024)(msgpack.Decoder(ApiKey).decode)


def new_secret() -> str:
    return KEY_PREFIX + secrets.token_hex(24)


def key_id(secret: str) -> str:
    return _digest(secret)[:6].hex()


def is_dume_key(secret: str) -> bool:
    return secret.startswith(KEY_PREFIX) or secret == PLACEHOLDER_KEY


def save_key(draft: Draft, secret: str, key: ApiKey) -> None:
    draft.put(Space.API_KEY, _digest(secret), msgpack.encode(key))
    if key.personal:
        tenant = tenant_named(key.tenant)
        ids = personal_ids(draft, tenant) | {Entity.named(key.personal).id}
        draft.put(Space.PERSONAL, tenant, b"".join(sorted(ids)))


def personal_ids(snapshot: Snapshot, tenant: Tenant) -> frozenset[bytes]:
    """Those of revoked keys too: who leaves does not leave their memory to the team."""
    return split_ids(snapshot.get(Space.PERSONAL, tenant) or b"")


@lru_cache(maxsize=64)
def split_ids(joined: bytes) -> frozenset[bytes]:
    return frozenset(joined[start : start + 16] for start in range(0, len(joined), 16))


def find_key(snapshot: Snapshot, secret: str) -> ApiKey | None:
    raw = snapshot.get(Space.API_KEY, _digest(secret))
    return _decode(raw) if raw else None


def list_keys(snapshot: Snapshot) -> Iterator[ApiKey]:
    return (_decode(cell.value) for cell in snapshot.scan(Space.API_KEY))


def has_keys(snapshot: Snapshot) -> bool:
    """Revoked keys count: revoking the last one must not open the server."""
    return any(snapshot.scan(Space.API_KEY))


def change_key(draft: Draft, id_or_secret: str, **changes: int | None) -> ApiKey:
    given = id_or_secret.strip()
    wanted = key_id(given) if is_dume_key(given) else given.lower()
    for cell in draft.scan(Space.API_KEY):
        if (key := _decode(cell.value)).id == wanted:
            changed = replace(key, **changes)
            draft.put(Space.API_KEY, cell.key, msgpack.encode(changed))
            return changed
    raise NotFoundError(f"No key has the id {excerpt(wanted)}. See `dume keys list`.")


def delete_keys(draft: Draft) -> int:
    cells = list(draft.scan(Space.API_KEY))
    for cell in cells:
        draft.delete(Space.API_KEY, cell.key)
    for cell in list(draft.scan(Space.PERSONAL)):
        draft.delete(Space.PERSONAL, cell.key)
    return len(cells)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
