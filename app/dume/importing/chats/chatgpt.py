"""ChatGPT's export. Each conversation is a tree of messages, with a branch for every edit."""

import re
from collections.abc import Iterator
from typing import Any

from dume.core.decoding import whole_characters
from dume.importing.chats.turns import UNKNOWN, UNSPOKEN, WORDLESS, Message, Transcript
from dume.importing.files import File, moment_of, text_of
from dume.importing.job import Job
from dume.portable.lines import Json
from dume.wire.dialect import nested
from dume.wire.prompt import Item

CLIENT = "ChatGPT"

_FIELDS = frozenset({"create_time", "current_node", "conversation_id"})
# Marks that the page draws as a link or a card. That of an entity stands for its name.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*+", ?"([^"]*+)"[^\ue200\ue201]*+\ue201')
_CITATION = re.compile(r"\ue200[^\ue200\ue201]*+\ue201|[\ue200-\ue206]|【[\d:]++†[^【】]*+】")


def is_conversation(value: Any) -> bool:
    return isinstance(nested(value, "mapping"), dict) and not _FIELDS.isdisjoint(value)


def transcripts_in(file: File, job: Job) -> Iterator[Transcript]:
    for number, value in enumerate(file.json_values(job.advance), 1):
        if not is_conversation(value):
            job.leave_out(f"entry {number} of {file.name}", "it is no conversation.")
        elif value.get("is_do_not_remember") or value.get("is_temporary_chat"):
            job.note("Conversations that ChatGPT was told not to remember were left out.")
        else:
            yield _transcript(value, file)


def _transcript(conversation: Json, file: File) -> Transcript:
    created = moment_of(conversation.get("create_time"))
    session = text_of(conversation.get("conversation_id") or conversation.get("id"))
    messages = [_message(id, each, created) for id, each in _shown_branch(conversation)]
    fallback = whole_characters(f"{conversation.get('title')} {created}")
    return Transcript(CLIENT, session or fallback, created or file.modified, lambda _: messages)


def _shown_branch(conversation: Json) -> list[tuple[str, Json]]:
    """Oldest first."""
    nodes = conversation["mapping"]
    id = text_of(conversation.get("current_node"))
    if id not in nodes:
        id = max(reversed(nodes), key=lambda each: _time_of(nodes[each]), default="")
    branch: dict[str, Any] = {}
    while id in nodes and id not in branch:
        branch[id] = nested(nodes[id], "message")
        id = text_of(nested(nodes[id], "parent"))
    return [(id, each) for id, each in reversed(branch.items()) if isinstance(each, dict)]


def _time_of(node: Any) -> float:
    return moment_of(nested(node, "message", "create_time")) or 0


def _message(id: str, message: Json, created: float | None) -> Message:
    role = nested(message, "author", "role")
    is_hidden = nested(message, "metadata", "is_visually_hidden_from_conversation")
    is_to_a_tool = message.get("recipient") not in (None, "all")
    kind = nested(message, "content", "content_type")
    is_text = kind in ("text", "multimodal_text")
    is_aside = message.get("channel") not in (None, "final")
    is_custom_instructions = kind == "user_editable_context"
    if (
        role in ("system", "tool")
        or is_hidden
        or is_to_a_tool
        or is_aside
        or is_custom_instructions
    ):
        return Message(UNSPOKEN)
    if role == "assistant" and not is_text:  # its thoughts, or code that it ran
        return Message(UNSPOKEN)
    if role not in ("user", "assistant") or not is_text:
        return UNKNOWN
    text = _text_in(message["content"].get("parts"))
    if role == "assistant":
        text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
    elif not text.strip():
        return WORDLESS
    at = moment_of(message.get("create_time"))
    item = Item(role, {"role": role, "content": text}, text)
    return Message(item, at, whole_characters(f"{id} {at or created}"))


def _text_in(parts: Any) -> str:
    texts = []
    for part in parts if isinstance(parts, list) else ():
        is_spoken = nested(part, "content_type") == "audio_transcription"
        texts.append(text_of(part.get("text") if is_spoken else part))
    return "\n\n".join(filter(None, texts))
