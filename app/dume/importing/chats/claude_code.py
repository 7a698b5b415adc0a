"""Claude Code's transcripts: `~/.claude/projects/FOLDER/SESSION.jsonl`, a row a line."""

from collections.abc import Iterator
from functools import partial

from dume.core.errors import InvalidError
from dume.importing.chats.turns import DAMAGED, UNKNOWN, UNSPOKEN, Message, Transcript
from dume.importing.files import Advance, File, moment_of, text_of
from dume.portable.lines import Json
from dume.wire.dialect import nested
from dume.wire.messages import Messages
from dume.wire.prompt import Item

CLIENT = "Claude Code"

_MARKS_OF_THE_CLIENTS_TEXT = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly")
_DIALECT = Messages()


def is_row(row: Json) -> bool:
    is_message = row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)
    return is_message and "sessionId" in row


def transcript_of(file: File, rows: list[Json]) -> Transcript | None:
    """`rows` lead up to its first message. None for a subagent's."""
    first = rows[-1]
    if first.get("isSidechain") and first.get("agentId"):
        return None
    session = text_of(first["sessionId"]) or file.name
    # A fork copies its parent's rows with their times, but notes its own first prompt before them.
    times = filter(None, (moment_of(row.get("timestamp")) for row in rows))
    return Transcript(
        CLIENT,
        session,
        max(times, default=file.modified),
        partial(_messages, file),
        {"x-claude-code-session-id": session},
        folder=text_of(first.get("cwd")),
    )


def _messages(file: File, advance: Advance | None) -> Iterator[Message]:
    for row in file.json_lines(advance):
        try:
            item = _item(row) if row else None
        except InvalidError:
            row = None
        if row is None:
            yield DAMAGED
        elif item:
            at = row.get("timestamp")
            model = text_of(nested(row, "message", "model"))
            yield Message(item, moment_of(at), f"{row.get('uuid')} {at}", model)
        elif _is_unknown(row):
            yield UNKNOWN


def _is_unknown(row: Json) -> bool:
    """Rows that only log a request hold messages too, but no `uuid`."""
    is_message = "uuid" in row and isinstance(row.get("message"), dict)
    return is_message and row.get("type") not in ("user", "assistant")


def _item(row: Json) -> Item | None:
    if row.get("isSidechain"):
        return None
    content = nested(row, "message", "content")
    if row.get("type") == "assistant":
        is_made_up = (
            row.get("isApiErrorMessage") or nested(row, "message", "model") == "<synthetic>"
        )
        return None if is_made_up else _read("assistant", content)
    if row.get("type") == "user":
        return _read("user", content) if _may_be_typed(row) else UNSPOKEN
    if nested(row, "attachment", "type") == "queued_command":  # sent while the model worked
        queued = row["attachment"]
        is_typed = queued.get("commandMode") in (None, "prompt") and _may_be_typed(queued)
        return _read("user", queued.get("prompt")) if is_typed else UNSPOKEN
    return None


def _may_be_typed(row: Json) -> bool:
    """A request wraps what the client says in tags. A row has a field for that."""
    if any(map(row.get, _MARKS_OF_THE_CLIENTS_TEXT)) or row.get("promptSource") == "system":
        return False
    return nested(row, "origin", "kind") in (None, "human")


def _read(role: str, content: object) -> Item:
    return _DIALECT.read_message({"role": role, "content": content})
