"""Whose memory a chat request uses."""

from itertools import takewhile

from dume.access.incoming import Incoming
from dume.core.errors import InvalidError
from dume.core.names import MAX_ENTITY_NAME, Entity, name_hash
from dume.gateway.turn.clients import SHAPES
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.speakers import Speakers, is_short, opening_words
from dume.gateway.turn.voice import entity_tags, may_hold_tag
from dume.runtime import Runtime
from dume.settings import Settings
from dume.wire.prompt import Prompt


def resolve_entity(request: Incoming, speakers: Speakers, runtime: Runtime) -> Entity:
    grant, settings = request.grant, runtime.settings
    asked = request.named_entity()
    if asked is None:
        untagged = _untagged_name(request, speakers.prompt, settings)
        asked = _tagged_name(request, speakers, runtime, untagged) or untagged
    return grant.entity(asked, settings.default_entity_id)


def working_directory(prompt: Prompt) -> str | None:
    """Read from what the client wrote before the first reply: no tool output can move it."""
    for item in takewhile(lambda item: item.role in ("instructions", "user"), prompt.items):
        for text in item.texts:
            if item.role == "user" and not SHAPES.environments.match(text):
                continue
            if found := SHAPES.folders.search(text):
                return _as_name(found[found.lastindex or 0].strip())
    return None


def _untagged_name(request: Incoming, prompt: Prompt, settings: Settings) -> str | None:
    name = prompt.body.get("entity_id")
    if not isinstance(name, str | None):
        raise InvalidError("`entity_id` must be a string.", code="invalid_entity")
    if name is None and settings.entity_from_working_directory and not request.grant.bound_to:
        return working_directory(prompt)
    return name


def _tagged_name(
    request: Incoming, speakers: Speakers, runtime: Runtime, untagged: str | None
) -> str | None:
    """The newest `[ENTITY:name]` that the human surely typed."""
    items = speakers.prompt.items
    texts = (text for item in items if item.role in ("user", "tool") for text in item.texts)
    if speakers.is_subagent or not any(map(may_hold_tag, texts)):
        return None
    own = Entity.named(untagged or runtime.settings.default_entity_id)
    relayed = RelayedText(runtime.cache, request.grant.tenant + own.id)
    for slot in speakers.spoken_slots():
        voice = speakers.voice_at(slot)
        typed = voice.prose if is_short(voice.words) else opening_words(voice.words)
        for tag in reversed(entity_tags(typed)):
            is_bare = voice.words == tag.source
            if not relayed.origin_of(
                tag.source, voice.words, is_bare=is_bare, in_conversation=False, is_suggested=False
            ):
                return tag.name
    return None


def _as_name(path: str) -> str:
    """One name for a folder, however each client spells it."""
    if path[1:2] == ":":
        path = path[0].upper() + path[1:].replace("\\", "/")
    path = path.rstrip("/") or "/"
    if len(path) <= MAX_ENTITY_NAME:
        return path
    return f"{name_hash(path).hex()}...{path[-200:]}"
