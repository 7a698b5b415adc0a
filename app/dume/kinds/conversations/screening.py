"""Cuts a turn to its limits and redacts it. It runs before the write, in the caller's thread."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dume.core.redaction import redact
from dume.kinds.conversations.model import Turn

MAX_MESSAGE_CHARACTERS = 200_000
MAX_LABEL_CHARACTERS = 300
MAX_LISTED = 100

_REPEATED = "[REDACTED:secret]"
_GAP = "\n…\n"
_MARGIN = 8000  # more than the longest private key, so that no cut leaves half of one


def screened_turn(turn: Turn, secrets: Sequence[str]) -> Turn:
    """`secrets` are known from elsewhere, and go wherever they stand."""
    return replace(
        turn,
        words=screened_message(turn.words, secrets),
        reply=screened_message(turn.reply, secrets),
        speaker=screened_label(turn.speaker),
        responder=screened_label(turn.responder),
        failure=screened_label(turn.failure),
        statements=_labels(turn.statements, secrets),
        todos=None if turn.todos is None else _labels(turn.todos, secrets),
        files=_labels(turn.files),
    )


def screened_message(text: str, secrets: Sequence[str] = ()) -> str:
    """One that is too long loses its middle. It is redacted whole, as a key may span pieces."""
    if len(text) <= MAX_MESSAGE_CHARACTERS:
        return _clean(text, secrets).strip()
    half = (MAX_MESSAGE_CHARACTERS - len(_GAP)) // 2
    start = _clean(text[: half + _MARGIN], secrets)[:-_MARGIN]
    end = _clean(text[-half - _MARGIN :], secrets)[_MARGIN:]
    return (start[:half] + _GAP + end[-half:]).strip()


def screened_label(text: str, secrets: Sequence[str] = ()) -> str:
    return _clean(text[:_MARGIN], secrets)[:MAX_LABEL_CHARACTERS]


def _labels(texts: Iterable[str], secrets: Sequence[str] = ()) -> tuple[str, ...]:
    return tuple(screened_label(text, secrets) for text in list(texts)[-MAX_LISTED:])


def _clean(text: str, secrets: Sequence[str]) -> str:
    """JSON can spell half a surrogate pair, which no cell can hold."""
    clean = redact(text.encode(errors="replace").decode()).text if text else ""
    for secret in secrets:
        clean = clean.replace(secret, _REPEATED)
    return clean
