"""Which cards bear on a module."""

import re

from dume.kinds.cards.card import Card

_WORDS = re.compile(r"[^\W_]+")


def concerns(card: Card, module: str) -> bool:
    """Whole words count, so `auth` finds `app/auth` and `auth.login` but not `oauth`."""
    if not module.strip():
        return True
    if card.kind == "incident" and not card.module:
        return True  # it could be anywhere
    places = (card.module or card.title, *map(card.fields.get, ("failing_method", "project")))
    wanted = _words(module)
    return any(wanted in _words(place) for place in places if place)


def _words(text: str) -> str:
    return f" {' '.join(_WORDS.findall(text.casefold())) or text} "
