"""Whose memory a chat request uses."""

import re
from itertools import takewhile

from dume.access.incoming import Incoming
from dume.core.errors import InvalidError
from dume.core.names import MAX_ENTITY_NAME, Entity, name_hash
from dume.gateway.turn.speakers import tagged_entity
from dume.settings import Settings
from dume.wire.prompt import Prompt

_WORKING_DIRECTORY = re.compile(
    r"<cwd>(?P<tagged>[^<\n]{1,4096})</cwd>"
    r"|working directory(?: \((?P<bracketed>[^\n]{1,4096}?)\) Files"
    r"|: *(?P<labelled>(?:/|[a-z]:[\\/])[^\n]{0,4096}))",
    re.IGNORECASE,
)


def resolve_entity(request: Incoming, prompt: Prompt, settings: Settings) -> Entity:
    asked = request.named_entity()
    if asked is None:
        asked = tagged_entity(prompt) or _body_entity(prompt)
    if asked is None and settings.entity_from_working_directory and not request.grant.bound_to:
        asked = working_directory(prompt)
    return request.grant.entity(asked, settings.default_entity_id)


def working_directory(prompt: Prompt) -> str | None:
    """Read from what the client wrote before the first reply: no tool output can move it."""
    for item in takewhile(lambda item: item.role in ("instructions", "user"), prompt.items):
        for text in item.texts:
            if item.role == "user" and not text.lstrip().startswith("<environment_"):
                continue
            if found := _WORKING_DIRECTORY.search(text):
                return _as_name(found[str(found.lastgroup)].strip())
    return None


def _as_name(path: str) -> str:
    """One name for a folder, however each client spells it."""
    if path[1:2] == ":":
        path = path[0].upper() + path[1:].replace("\\", "/")
    path = path.rstrip("/") or "/"
    if len(path) <= MAX_ENTITY_NAME:
        return path
    return f"{name_hash(path).hex()}...{path[-200:]}"


def _body_entity(prompt: Prompt) -> str | None:
    name = prompt.body.get("entity_id")
    if not isinstance(name, str | None):
        raise InvalidError("`entity_id` must be a string.", code="invalid_entity")
    return name
