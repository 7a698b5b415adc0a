"""Keeps in a conversation's project those of its requests that state no folder.

Side requests and subagents share an id with their conversation, or are sent a task that its model
wrote. A chain's later requests name its last response. The cache maps each of these to the project.
"""

from collections.abc import Iterator

from dume.access.incoming import Incoming
from dume.core.names import Entity, name_hash
from dume.gateway.turn.clients import SHAPES
from dume.gateway.turn.speakers import Speakers
from dume.gateway.turn.voice import split_voice
from dume.store.conversation_cache import ConversationCache
from dume.wire.reply import Reply

_TASK_CHARACTERS = range(40, 100_000)
_TASKS = 8  # of one reply


class Belonging:
    def __init__(self, request: Incoming, speakers: Speakers) -> None:
        self._request = request
        self._speakers = speakers

    def project_id(self, cache: ConversationCache) -> bytes | None:
        keys = list(map(self._key, self._names()))
        found = cache.first(keys) if keys else None
        return found[1] if found else None

    def of_request(self, project: Entity) -> dict[bytes, bytes]:
        return {self._key(name): project.id for name in self._conversation_ids()}

    def of_reply(self, project: Entity, reply: Reply) -> dict[bytes, bytes]:
        prompt = self._speakers.prompt
        names: list[str] = []
        if prompt.chain or prompt.chainable:
            names += filter(None, (reply.chain, prompt.chain))
        if reply.arguments and not self._conversation_ids():
            tasks = [text for text in reply.argument_texts() if len(text) in _TASK_CHARACTERS]
            names += (_task(split_voice([text]).words) for text in tasks[-_TASKS:])
        return {self._key(name): project.id for name in names}

    def _names(self) -> Iterator[str]:
        prompt = self._speakers.prompt
        ids = self._conversation_ids()
        yield from ids
        if prompt.chain:
            yield prompt.chain
        # An agent's subagent has tools, and a person who pastes its task into a chat has none.
        slot = prompt.first("user") if not ids and "tools" in prompt.body.fields else None
        if slot and len(words := self._speakers.voice_at(slot).words) in _TASK_CHARACTERS:
            yield _task(words)

    def _conversation_ids(self) -> list[str]:
        headers = self._request.headers
        return [headers[name] for name in SHAPES.conversation_headers if headers.get(name)]

    def _key(self, name: str) -> bytes:
        grant = self._request.grant
        named = f"{grant.key_id} {name}".encode(errors="replace").decode()
        return grant.tenant + b"belongs " + name_hash(named)


def _task(words: str) -> str:
    return "".join(words.split())
