"""Running a batch of writes against the cells, inside a transaction that the authority commits."""

import hashlib
import struct
import time
from collections.abc import Sequence

from dume.core.errors import KeyReusedError
from dume.store.cells import Cells
from dume.store.contract import Draft, Once, Receipt
from dume.store.draft import CellDraft
from dume.store.environment import Transaction
from dume.store.spaces import Space
from dume.store.writer import Write, WriteResult

_USED_AT = struct.Struct(">d")


def run_batch(cells: Cells, txn: Transaction, writes: Sequence[Write]) -> list[WriteResult]:
    """One outcome for each write. Only a fault of LMDB itself is raised."""
    head, outcomes = cells.head(txn), []
    for write in writes:
        outcome = _run_write(CellDraft(cells, txn, write.actor, head + 1, time.time()), write)
        outcomes.append(outcome)
        if isinstance(outcome, Receipt):
            head = outcome.revision
    cells.set_head(txn, head)
    return outcomes


def _run_write(draft: CellDraft, write: Write) -> WriteResult:
    head = draft.revision - 1
    try:
        if write.once is not None and not _claim(draft, write.once):
            return Receipt(head, None, repeated=True)
        result = write.decide(draft)
        if quota := write.actor.quota:
            draft.check_quota(quota)
    except BaseException as error:  # noqa: BLE001 - whatever it is, its own future carries it
        if draft.fault is None:
            draft.undo()
            return error
    if draft.fault is not None:
        raise draft.fault
    return Receipt(draft.revision if draft.seal() else head, result)


def _claim(draft: Draft, once: Once) -> bool:
    """The request is hashed with the key, which is not stored, so that it cannot be guessed.

    The cell's key is 16 bytes of the key's SHA-256. It holds the time of use as a big-endian double
    and, for a REST request, 8 bytes of that hash.
    """
    secret = once.key.encode(errors="surrogatepass")
    key = hashlib.sha256(secret).digest()[:16]
    request = hashlib.sha256(secret + once.request).digest()[:8] if once.request else b""
    used = draft.get(Space.ONCE, key)
    if used is None:
        draft.put(Space.ONCE, key, _USED_AT.pack(draft.now) + request)
        return True
    if used[_USED_AT.size :] not in (b"", request):
        raise KeyReusedError(
            "This Idempotency-Key was used for another request. Nothing was written; give each "
            "request a key of its own."
        )
    return False
