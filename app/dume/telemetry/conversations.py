"""Which conversation a turn belongs to, since clients do not say.

One is named by its opening: what the user said first, and the reply to that. Instructions take no
part, for conversations share them and clients change them. A chain's requests lack the opening,
so the conversation cache leads from each response's id to its conversation.
"""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import takewhile

from dume.wire.prompt import Item, Prompt
from dume.wire.reply import Reply

_ENDS = 1024  # characters read at each end of a text, however long it is


def opening_id(prompt: Prompt, reply: Reply | None = None) -> str:
    """`reply` is needed only on a first turn. Later ones have it in their history."""
    asked: list[str] = []
    for slot, item in enumerate(prompt.items):
        if item.role == "user":
            asked += item.texts
        elif item.role == "assistant" and asked:  # before that, it is a client's own greeting
            reply = _as_reply(takewhile(lambda each: each.role == "assistant", prompt.items[slot:]))
            break
    ends = [text if len(text) < 2 * _ENDS else text[:_ENDS] + text[-_ENDS:] for text in asked]
    return short_id("\0".join([*ends, _ending(reply) if reply else ""]))


def short_id(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _as_reply(items: Iterable[Item]) -> Reply:
    reply = Reply()
    for item in items:
        reply.texts += item.texts
        reply.ids += item.reply_ids[-1:]
    return reply


def ending_of(text: str) -> str:
    """Clients change a reply's white space and drop the reasoning that it starts with."""
    return "".join(text[-_ENDS:].split())[-128:]


def _ending(reply: Reply) -> str:
    return ending_of(reply.text) or "".join(reply.ids[-1:])
