"""Where users' text is checked and loses its secrets, on its way into a change."""

from collections.abc import Iterable

from dume.core.redaction import redact
from dume.core.values import MAX_VALUE_BYTES, check_size


class Screen:
    """One change's. It notes which kinds of secret it took out of which text."""

    __slots__ = ("found",)

    def __init__(self) -> None:
        self.found: dict[str, tuple[str, ...]] = {}

    def text(self, name: str, text: str, limit: int = MAX_VALUE_BYTES) -> str:
        check_size(text, f"`{name}`", limit)
        clean, kinds = redact(text)
        self.note(name, kinds)
        return clean

    def note(self, name: str, kinds: Iterable[str]) -> None:
        """For secrets that a kind found by rules of its own."""
        together = tuple(dict.fromkeys((*self.found.get(name, ()), *kinds)))
        if together:
            self.found[name] = together

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(kind for kinds in self.found.values() for kind in kinds))

    @property
    def notes(self) -> list[str]:
        return [redaction_note(name, kinds) for name, kinds in self.found.items()]


def redaction_note(name: str, kinds: Iterable[str]) -> str:
    return f"{name}: a secret was redacted ({', '.join(kinds)})."
