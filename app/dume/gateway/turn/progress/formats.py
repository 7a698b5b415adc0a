"""The formats in which a reply may write edits as text."""

import re

from dume.wire.edit_blocks import BEGIN_PATCH, Format
from dume.wire.prompt import Prompt

_AIDER_FORMATS: dict[Format, str] = {
    "listing": "*file listing*",
    "diff": "diff -U0",
    "patch": "V4A",
}
_BARE_LISTING = re.compile(r"(?m)^[\w./\\-]++\n(?:```|<source>)")


def edit_formats(prompt: Prompt) -> list[Format]:
    """Those that aider's instructions ask for. Some models get them as a user's message."""
    for item in prompt.items[:2]:
        for text in item.texts[:1]:
            if "Act as an expert software developer" in text[:200]:
                return [name for name, mark in _AIDER_FORMATS.items() if mark in text]
    return []


def likely_formats(text: str) -> list[Format]:
    """A chat answer decorates a file's name, and gives a diff its line numbers."""
    formats: list[Format] = []
    if _BARE_LISTING.search(text):
        formats.append("listing")
    if "\n@@ ... @@" in text:
        formats.append("diff")
    if BEGIN_PATCH in text:
        formats.append("patch")
    return formats
