"""Codex's transcripts: `~/.codex/sessions/.../rollout-*.jsonl`, with the items that it sent."""

from collections.abc import Iterator
from functools import partial

from dume.core.errors import InvalidError
from dume.importing.chats.turns import DAMAGED, UNKNOWN, Message, Transcript
from dume.importing.files import Advance, File, moment_of, text_of
from dume.portable.lines import Json
from dume.wire.dialect import nested
from dume.wire.prompt import Item
from dume.wire.responses import Responses

CLIENT = "Codex"

_OWN_THREADS = ("subagent", "thread_title", "memory_consolidation", "guardian_review")
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "oss")
_DIALECT = Responses()


def is_row(row: Json) -> bool:
    return row.get("type") == "session_meta" and isinstance(row.get("payload"), dict)


def transcript_of(file: File, rows: list[Json]) -> Transcript | None:
    """`rows` end with its heading. None for a subagent's, or one of Codex's own."""
    heading = rows[-1]["payload"]
    is_spawned = nested(heading, "source", "subagent") or nested(heading, "source", "internal")
    if is_spawned or heading.get("thread_source") in _OWN_THREADS:
        return None
    session = text_of(heading.get("id")) or file.name
    return Transcript(
        CLIENT,
        session,
        moment_of(rows[-1].get("timestamp")) or file.modified,
        partial(_messages, file),
        {"thread-id": session, "x-codex-window-id": ""},
        folder=text_of(heading.get("cwd")),
        parent=text_of(heading.get("forked_from_id")),
        is_private=heading.get("model_provider") in _LOCAL_PROVIDERS,
    )


def _messages(file: File, advance: Advance | None) -> Iterator[Message]:
    """A summary is recorded like a reply, so each reply waits for the row that would tell."""
    reply = None
    thread = ""
    model = ""
    asked = 0
    for row in file.json_lines(advance):
        if row and is_row(row):  # an older fork repeats its parent's heading and items
            thread = text_of(row["payload"].get("id"))
        if row and row.get("type") == "turn_context":
            model = text_of(nested(row, "payload", "model"))
        if row and row.get("type") == "compacted":
            summary = text_of(nested(row, "payload", "message"))
            if reply and "".join(reply.item.texts).strip() in summary:
                reply = None
        is_unknown = row is not None and _is_unknown(row)
        if row is not None and row.get("type") != "response_item" and not is_unknown:
            continue
        if row and nested(row, "metadata", "compaction_output"):
            continue
        if reply:
            yield reply
        reply = None
        item = _item(row) if row else None
        if is_unknown:
            yield UNKNOWN
        elif row is None or item is None:
            yield DAMAGED
        elif item.role == "assistant" and item.texts:
            reply = Message(item, model=model)
        else:
            asked += item.role == "user"
            id = text_of(item.message.get("id")) or f"{thread} {asked}"
            yield Message(item, moment_of(row.get("timestamp")), id, model)
    if reply:
        yield reply


def _is_unknown(row: Json) -> bool:
    """Somebody's message, in a shape that would not be read as theirs."""
    role = nested(row, "payload", "role")
    if role in (None, "system", "developer") or not nested(row, "payload", "content"):
        return False
    kind = nested(row, "payload", "type")
    if row.get("type") != "response_item":
        return bool(kind == "message")
    return kind not in (None, "message") or role not in ("user", "assistant")


def _item(row: Json) -> Item | None:
    payload = row.get("payload")
    if not isinstance(payload, dict):
        return None
    try:
        return _DIALECT.read_message(_without_codexs_parts(payload))
    except InvalidError:
        return None


def _without_codexs_parts(payload: Json) -> Json:
    """Newer versions say of each part of a user's message where it came from."""
    kinds = nested(payload, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    parts = payload.get("content")
    if payload.get("role") != "user" or not (isinstance(kinds, list) and isinstance(parts, list)):
        return payload
    if len(kinds) != len(parts):
        return payload
    pairs = zip(kinds, parts, strict=True)
    own = [part for kind, part in pairs if text_of(kind).startswith(("user.", "unknown"))]
    return payload | {"content": own}
