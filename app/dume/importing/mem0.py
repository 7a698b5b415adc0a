"""mem0's memories: what `get_all` returns, or the `memories.json` of OpenMemory's export."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dume.core.errors import InvalidError
from dume.core.names import Entity, name_hash
from dume.gateway.turn.privacy import without_private
from dume.importing.files import Advance, File, stated_moment, text_of
from dume.importing.job import MEMORIES_A_COMMIT, ORIGIN, Job, Named
from dume.importing.rewording import RetireOldWordings
from dume.kinds.memories.ids import id_of
from dume.kinds.memories.lines import MemoryLine
from dume.kinds.memories.model import Memory
from dume.portable.lines import Json
from dume.wire.dialect import nested
from dume.wire.prompt import parts_of

_THEIR_FIELDS = ("id", "user_id", "agent_id", "app_id", "run_id", "actor_id", "role")


def is_mem0(value: Any) -> bool:
    return any(isinstance(nested(row, "memory"), str) and "id" in row for row in _rows_in(value))


def import_mem0(files: list[File], job: Job) -> None:
    """An application's users must not come to share a memory, so each gets an entity."""
    users = {_user_of(row) for row in _rows(files, None)} - {""}
    is_shared_out = len(users) > 1 and not job.is_entity_named
    if is_shared_out:
        job.note("The export has several users, so each got the entity of their `user_id`.")
    rows = enumerate(_rows(files, job.advance), 1)
    entities: dict[Entity, None] = {}
    while batch := list(islice(rows, MEMORIES_A_COMMIT)):
        shares: dict[Entity, list[Named]] = {}
        for number, row in batch:
            name = f"memory {number}"
            try:
                user = _user_of(row) if is_shared_out else ""
                entity = Entity.named(user) if user else job.call.entity
                job.call.runtime.records.check_may_write(job.call.author, entity)
                if memory := _memory(row):
                    shares.setdefault(entity, []).append(Named(name, MemoryLine(memory)))
            except InvalidError as error:
                job.leave_out(name, error.message)
        for entity, records in shares.items():
            job.add_lines(entity, records)
            entities[entity] = None
    for entity in entities:
        job.commit(entity, RetireOldWordings())


def _rows(files: list[File], advance: Advance | None) -> Iterator[Any]:
    for file in files:
        for value in file.json_values(advance):
            yield from _rows_in(value)


def _rows_in(value: Any) -> Iterator[Any]:
    """A value is a page of memories, or one memory."""
    page = nested(value, "results") or nested(value, "memories")
    if isinstance(page, list) and "export_meta" in value:
        yield from _of_open_memory(page, value)
    elif isinstance(page, list):
        yield from page
    elif nested(value, "results") != []:
        yield value


def _of_open_memory(page: list[Any], export: Json) -> Iterator[Json]:
    known = {str(each.get("id")): each.get("name") for each in parts_of(export.get("categories"))}
    user = nested(export, "user", "user_id")
    for row in parts_of(page):
        ids = row.get("category_ids")
        ids = ids if isinstance(ids, list) else []
        names = [known[id] for id in map(str, ids) if id in known]
        yield row | {"memory": row.get("content"), "categories": names, "user_id": user}


def _user_of(row: Any) -> str:
    user = nested(row, "user_id")
    return str(user) if isinstance(user, int) else text_of(user).strip()


def _memory(row: Any) -> Memory | None:
    """None for one that was deleted or is all private."""
    if not isinstance(nested(row, "memory"), str):
        raise InvalidError("It has no text under `memory`.")
    content = without_private(text_of(row["memory"])).strip()
    if not content or row.get("state") == "deleted":
        return None
    created = stated_moment(row.get("created_at"))
    updated = stated_moment(row.get("updated_at")) or created or time.time()
    expires = stated_moment(row.get("expiration_date"))
    is_retired = row.get("state") in ("paused", "archived") or (expires and expires < time.time())
    categories = row.get("categories")
    given = row.get("metadata")
    theirs = {name: row[name] for name in _THEIR_FIELDS if row.get(name) is not None}
    digest = name_hash(text_of(f"{row.get('id')} {content}"))
    return Memory(
        content,
        id=id_of(int((created or 0) * 1000).to_bytes(6) + digest[:10]),
        tags=tuple(map(text_of, categories)) if isinstance(categories, list) else (),
        source="mem0",
        origin=ORIGIN,
        created=created or updated,
        asserted=updated,
        status="archived" if is_retired else "active",
        retired_at=updated if is_retired else None,
        metadata=(_public(given) if isinstance(given, dict) else {}) | {"mem0": theirs},
    )


def _public(metadata: Json) -> Json:
    """Without any field that holds a private span, however deep."""
    return {name: it for name, it in metadata.items() if without_private(repr(it)) == repr(it)}
