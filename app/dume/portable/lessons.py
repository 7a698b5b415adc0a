"""`semantic/LESSONS.md`: front matter, then a block a lesson.

A block names an event and a cluster, not a memory, so those two together are its slot.
"""

import html
import json
import re
from collections.abc import Iterator

from dume.core.errors import DumeError, InvalidError
from dume.core.names import name_hash
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import screen
from dume.portable.learnings import event_id, iso_time
from dume.portable.lines import event_key
from dume.portable.sheet import Piece, ended

_CLOSING = b"<!-- /dreamd:lesson -->"
_OPENS = re.compile(rb"(?i)\s*<!--\s*dreamd:lesson\b")
_CLOSES = re.compile(rb"(?i)\s*<!--\s*/\s*dreamd:lesson\s*-->\s*$")
_ATTRIBUTE = re.compile(r"""(?i)\b(id|cluster)\s*=\s*(?:["“]([^"“”]*)["”]|'([^']*)')""")
_STRUCTURE = r"(\\*(?:[^\S\n]*<!--[^\S\n]*(?:/[^\S\n]*)?dreamd:|<{7}|>{7}))"
_ESCAPE, _UNESCAPE = re.compile(rf"(?im)^{_STRUCTURE}"), re.compile(rf"(?im)^\\{_STRUCTURE}")
_FRONT_MATTER = re.compile(rb"(?s)---[ \t]*\r?\n(.*?\n)---")
_OF_FRONT_MATTER = re.compile(rb'|---|(?:last_updated|prompt_version|cluster_key|citations): ".*"')
_FIELD = re.compile(rb"(\w+):")
_UNCLOSED = f"This block never ends. Add {_CLOSING.decode()} after it."


def is_lesson(memory: Memory) -> bool:
    return (memory.kind, memory.type) == ("procedural", "lesson") and bool(_cluster(memory))


def front_matter(updated: float, cluster: str = "") -> bytes:
    fields = {"last_updated": iso_time(updated), "prompt_version": "dume", "cluster_key": cluster}
    lines = "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())
    return f"---\n{lines}---\n".encode()


class Lessons:
    path = "semantic/LESSONS.md"

    def pieces(self, lines: list[bytes]) -> Iterator[Piece]:
        start = 0
        for index, line in enumerate(lines):
            is_open = start < index and _OPENS.match(lines[start])
            if is_open and _OPENS.match(line):
                yield self._block(_mended(lines[start:index]), start + 1)
                start = index
            elif is_open and _CLOSES.match(line):
                yield self._block(lines[start : index + 1], start + 1)
                start = index + 1
            elif not is_open and not _OPENS.match(line):
                yield Piece(line, index + 1)
                start = index + 1
        if rest := lines[start:]:
            yield Piece(b"".join(rest), start + 1, _named_slot(rest[0]), problem=_UNCLOSED)

    def slot(self, memory: Memory) -> bytes:
        return _slot(key_of(_event(memory)), _cluster(memory))

    def render(self, memory: Memory, old: Piece | None = None) -> bytes:
        cluster = html.escape(_cluster(memory)).replace("“", "&ldquo;").replace("”", "&rdquo;")
        opening = f'<!-- dreamd:lesson id="{event_id(_event(memory))}" cluster="{cluster}" -->'
        body = _ESCAPE.sub(r"\\\1", re.sub(r"\r\n?", "\n", memory.content).strip())
        return f"{opening}\n{body}\n".encode() + _CLOSING + b"\n"

    def assemble(
        self, kept: list[Piece], added: list[tuple[Memory, bytes]], newline: bytes
    ) -> bytes:
        # An unclosed block stays last, where the next one's opening cannot seem to close it.
        tail = b"".join(piece.raw for piece in kept if piece.problem == _UNCLOSED)
        text = b"".join(piece.raw for piece in kept if piece.problem != _UNCLOSED)
        if added:
            newest = max((memory for memory, _ in added), key=lambda memory: memory.created)
            fresh = front_matter(newest.created, _cluster(newest)).replace(b"\n", newline)
            text = _dated(ended(text, newline) or fresh, fresh)
        return _tidied(text) + b"".join(newline + raw for _, raw in added) + tail

    def _block(self, lines: list[bytes], number: int) -> Piece:
        raw, slot = b"".join(lines), _named_slot(lines[0])
        try:
            return Piece(raw, number, slot, screen(_lesson(lines, slot)))
        except DumeError as error:
            return Piece(raw, number, slot, problem=error.message)


def _mended(lines: list[bytes]) -> list[bytes]:
    """A block that runs into the next, as a union merge leaves two that were added at one place.

    It has lost its closing line, and may end with the other side's front matter.
    """
    end = len(lines)
    while _OF_FRONT_MATTER.fullmatch(lines[end - 1].strip()):
        end -= 1
    return [*lines[:end], _CLOSING + (b"\r\n" if lines[0].endswith(b"\r\n") else b"\n")]


def _lesson(lines: list[bytes], slot: bytes) -> Memory:
    if not slot:
        raise InvalidError('A lesson opens with <!-- dreamd:lesson id="EVENT" cluster="KEY" -->.')
    try:
        body = b"\n".join(line.rstrip(b"\r\n") for line in lines[1:-1]).decode()
    except UnicodeDecodeError:
        raise InvalidError("It is not UTF-8.") from None
    event, cluster = _attributes(lines[0])
    return Memory(
        _UNESCAPE.sub(r"\1", body.strip()),
        kind="procedural",
        type="lesson",
        id=id_of(slot),
        derived_from=(id_of(event_key(event)),),
        metadata={"cluster": cluster},
    )


def _attributes(opening: bytes) -> tuple[str, str]:
    found = _ATTRIBUTE.findall(opening.decode(errors="replace"))
    named = {name.lower(): html.unescape(double or single) for name, double, single in found}
    return named.get("id", "").strip(), " ".join(named.get("cluster", "").split())


def _named_slot(opening: bytes) -> bytes:
    event, cluster = _attributes(opening)
    return _slot(event_key(event), cluster) if event and cluster else b""


def _slot(event: bytes, cluster: str) -> bytes:
    """It starts with the event's time, since a lesson read from a file takes it as its id."""
    return event[:6] + name_hash(event.hex() + cluster)[:10]


def _event(memory: Memory) -> str:
    return memory.derived_from[0] if memory.derived_from else memory.id


def _cluster(memory: Memory) -> str:
    return " ".join(str(memory.metadata.get("cluster") or "").split())


def _dated(text: bytes, fresh: bytes) -> bytes:
    """With the date of the `fresh` front matter, and its cluster if the text names none."""
    if not (head := _FRONT_MATTER.match(text)):
        return text
    _, updated, _, cluster, _ = fresh.splitlines()
    fields = re.sub(rb"(?m)^last_updated:[^\r\n]*", lambda _: updated, head[0])
    return fields.replace(b'cluster_key: ""', cluster) + text[head.end() :]


def _tidied(text: bytes) -> bytes:
    """A union merge keeps both sides' front matter, and YAML allows each field once."""
    if not (head := _FRONT_MATTER.match(text)):
        return text
    fields: dict[bytes | int, bytes] = {}
    for index, line in enumerate(head[1].splitlines(keepends=True)):
        fields.setdefault(named[1] if (named := _FIELD.match(line)) else index, line)
    return text[: head.start(1)] + b"".join(fields.values()) + text[head.end(1) :]
