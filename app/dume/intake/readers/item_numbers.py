"""Keeps the numbers of list items apart from their text until secrets have been looked for.

Redaction knows some secrets by how their line starts, and tables know them by their cell's name.
So a reader wraps each number in two marks. Whatever looks for secrets reads the text `unnumbered`,
and the numbers are put back into what it leaves.
"""

import re

# Halves of surrogate pairs, which no decoded text holds.
_OPEN = "\ud800"
_CLOSE = "\ud801"
_NUMBER = re.compile(f"({_OPEN}[^{_OPEN}{_CLOSE}]*+{_CLOSE})")
_LEAD = re.compile(rf"(?:\s|{_NUMBER.pattern})*")
_END_BEFORE_TEXT = re.compile(rf"{_CLOSE}(?=\S)")


def item_number(label: str) -> str:
    """To be put straight before the item's text."""
    label = " ".join(label.split())
    return _OPEN + label + _CLOSE if label else ""


def has_numbers(text: str) -> bool:
    return _OPEN in text


def unnumbered(text: str) -> str:
    return _NUMBER.sub("", text) if _OPEN in text else text


def stripped(text: str) -> str:
    """As `str.strip`, which would stop at a number."""
    if not has_numbers(text):
        return text.strip()
    return _LEAD.sub(lambda lead: "".join(_NUMBER.findall(lead[0])), text, count=1).rstrip()


def renumbered(original: str, redacted: str) -> str:
    """The redacted text, with the original's numbers as far as the two agree."""
    pieces = _NUMBER.split(original)
    kept: list[str] = []
    position = 0
    for before, number in zip(pieces[::2], pieces[1::2], strict=False):
        if not redacted.startswith(before, position):
            break
        kept += before, number
        position += len(before)
    return "".join(kept) + redacted[position:]


def spelt_out(text: str) -> str:
    """With its numbers as ordinary text."""
    return _END_BEFORE_TEXT.sub(" ", text).replace(_OPEN, "").replace(_CLOSE, "")
