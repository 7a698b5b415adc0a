"""The text that Dume adds to a prompt.

Each piece is one line between a pair of tags. The same input gives the same bytes, and users'
text inside a piece can never be read as a separator or a tag.
"""

import json
import re
from collections.abc import Iterable

from dume.core.values import Value, spell

BYTES_PER_TOKEN = 4
SEPARATOR = " | "
NAMES = "STATE|UPDATE|RECALL|NOTICE|RULES|HANDOFF|PROFILE"  # each follows DUME_

# Its example is no valid key, so a model that copies it, however loosely, saves nothing.
HINT = "Save each lasting fact the user states as a line: dume: set <key>=<value>"

_MISREADABLE = re.compile(r'[|\[\]"\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s$|^$')
_LEFT_BY_JSON = re.compile(r"(?i:(?<=dume)_)|[\x7f-\x9f\u2028\u2029]")
_LONGEST_OLD_ENTRY = 300  # characters; to repeat more would only spend the budget
_LIKE_A_CHANGE = re.compile(r"(?i)\bis now\b|\bno longer\b|^unknown$")
_TAG_NAME = re.compile(f"dume_({NAMES})", re.IGNORECASE)


def tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def quote(text: str) -> str:
    """The text as it is if it cannot be misread, else as a JSON string that holds no tag."""
    if not _MISREADABLE.search(text) and not _TAG_NAME.search(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False).replace("|", r"\u007c")
    return _LEFT_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def without_tags(text: str) -> str:
    """For text that keeps its own lines and quotes."""
    if "_" not in text:
        return text
    return _TAG_NAME.sub(lambda found: found[0].replace("_", r"\u005f"), text)


def entry(key: str, value: Value) -> str:
    return f"{key}={quote(spell(value))}"


def tagged(name: str, pieces: Iterable[str], attributes: str = "") -> str:
    return f"[DUME_{name}{attributes}] {SEPARATOR.join(pieces)} [/DUME_{name}]"


def state_block(entity: bytes, entries: Iterable[str], left_out: int) -> str:
    return tagged("STATE", _counted(entries, left_out), f" entity={entity[:4].hex()}")


def personal_block(entries: Iterable[str], left_out: int) -> str:
    return tagged("STATE", _counted(entries, left_out), " personal")


def _counted(entries: Iterable[str], left_out: int) -> Iterable[str]:
    return [*entries, f"({left_out} more left out)"] if left_out else entries


def change_in_words(key: str, old: str | None, new: str | None) -> str:
    """`old` and `new` are the key's entries. Small models follow this wording best."""
    now = "unknown" if new is None else _value_of(new)
    if old and len(old) <= _LONGEST_OLD_ENTRY:
        return f"{key} is now {now}, no longer {_value_of(old)}."
    return f"{key} is now {now}."


def _value_of(entry: str) -> str:
    value = entry.partition("=")[2]
    is_misreadable = not value.startswith('"') and _LIKE_A_CHANGE.search(value)
    return json.dumps(value, ensure_ascii=False) if is_misreadable else value


def notice(sentences: Iterable[str]) -> str:
    return tagged("NOTICE", map(quote, sentences))
