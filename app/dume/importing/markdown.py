"""Memory files in Markdown. Each list item or paragraph is a memory, under its heading's name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import yaml

from dume.core.names import Entity, name_hash
from dume.gateway.turn.privacy import without_private
from dume.importing.files import File, moment_of, text_of
from dume.importing.job import MEMORIES_A_COMMIT, ORIGIN, Job, Named
from dume.importing.rewording import FILE, RetireOldWordings
from dume.kinds.memories.ids import id_of
from dume.kinds.memories.lines import MemoryLine
from dume.kinds.memories.model import Memory
from dume.wire.dialect import nested

SUFFIXES = (".md", ".markdown", ".mdc")

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n((?s:.{0,8000}?))\n---[ \t]*+(?:\n|\Z)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]++(.*)")
_ITEM = re.compile(r"( *+)(?:[-*+•]|\d{1,4}[.)]) ++(?=\S)")
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,})")
_RULE = re.compile(r" {0,3}([-*_=])(?: *+\1){2,}+\s*+\Z")
_COMMENT = re.compile(r"(?ms)^[ \t]*+<!--.*?(?:-->|\Z)")
# An entry of an index, or a line that has the client read another file.
_POINTER = re.compile(r"\[[^\]\n]*+\]\((?P<file>[^()\s:]+\.md)\)|@\S+\Z")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LEAD_CHARACTERS = 200
_PROSE, _LISTED = 0, -1  # kinds of block, beside the levels of headings


def is_markdown(file: File) -> bool:
    """Only a name tells Markdown from a script's comments or a list in YAML."""
    suffix = Path(file.name).suffix.lower()
    if suffix not in ("", ".txt"):
        return suffix in SUFFIXES
    lines = file.text().strip().split("\n")
    opens_so = _HEADING.match(lines[0]) or _ITEM.match(lines[0])
    return bool(opens_so) and any(map(_ITEM.match, lines))


def import_markdown(files: list[File], job: Job, entity: Entity | None = None) -> None:
    entity = entity or job.call.entity
    paths = {file.path for file in files}
    records = (record for file in files for record in _records(file, paths, job))
    while batch := list(islice(records, MEMORIES_A_COMMIT)):
        job.add_lines(entity, batch)
    job.commit(entity, RetireOldWordings())


def statements_in(text: str) -> Iterator[str]:
    """A heading or a line that leads into a list goes along, as it may turn the meaning round."""
    headings: dict[int, str] = {}
    lead = ""
    is_lead_used = True
    for number, (level, block) in enumerate(_blocks(_COMMENT.sub("", text))):
        if level != _LISTED:
            if not is_lead_used:
                yield _under(headings, lead)
            lead = ""
            is_lead_used = True
        if level > 0:
            headings = {above: name for above, name in headings.items() if above < level}
            is_title = number == 0 and level == 1
            headings[level] = "" if is_title else block[:_LEAD_CHARACTERS]
        elif level == _PROSE and block.endswith(":") and len(block) <= _LEAD_CHARACTERS:
            lead = block
            is_lead_used = False
        else:
            is_lead_used = True
            yield _under(headings, f"{lead} {block}".strip())
    if not is_lead_used:
        yield _under(headings, lead)


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Code, and whatever is indented under an item, stays with what comes before it."""
    level = _PROSE
    lines: list[str] = []
    indent = 0
    fence = ""
    for line in text.expandtabs(4).split("\n"):
        opening = _FENCE.match(line)
        if fence or opening:
            if opening and not fence:
                fence = opening[1]
            elif opening and opening[1].startswith(fence):
                fence = ""
            lines.append(line)
            continue
        heading, item, is_rule = _HEADING.match(line), _ITEM.match(line), _RULE.match(line)
        is_nested = level == _LISTED and len(line) - len(line.lstrip()) > indent + 1
        follows_gap = bool(lines) and not lines[-1].strip()
        if is_rule and level == _PROSE and len(lines) == 1 and is_rule[1] in "=-":
            level = 1 if is_rule[1] == "=" else 2  # an underlined heading
        if not line.strip() or is_nested or not (heading or item or is_rule or follows_gap):
            lines += [line.rstrip()] if lines or line.strip() else []
            continue
        if lines:
            yield level, "\n".join(lines).strip()
        level, lines = _PROSE, []
        if heading:
            yield len(heading[1]), heading[2].rstrip("# ")
        elif item and not is_rule:
            level, lines, indent = _LISTED, [line[item.end() :].rstrip()], len(item[1])
        elif not is_rule:
            lines = [line.rstrip()]
    if lines:
        yield level, "\n".join(lines).strip()


def _under(headings: dict[int, str], statement: str) -> str:
    names = " / ".join(name.removesuffix(":") for name in headings.values() if name)
    return f"{names}: {statement}" if names and not _POINTER.match(statement) else statement


def _records(file: File, imported: set[Path | None], job: Job) -> Iterator[Named]:
    head, body = _front_matter(without_private(file.text()))
    # Claude Code keeps one memory a file, and says in its head what kind it is.
    kind = text_of(nested(head, "type") or nested(head, "metadata", "type"))
    is_one = kind and nested(head, "description") and body.strip()
    day = _DAY.search(Path(file.name).name)
    at = (moment_of(day[0]) if day else None) or file.modified
    metadata = {FILE: name_hash(str(file.path.resolve())).hex()} if is_one and file.path else {}
    for statement in [body.strip()] if is_one else statements_in(body):
        if not _only_points(statement, file, imported):
            memory = Memory(
                statement,
                id=id_of(bytes(6) + name_hash(" ".join(statement.split()))[:10]),
                type=kind if is_one else "",
                source=Path(file.name).name,
                origin=ORIGIN,
                created=at,
                asserted=at,
                metadata=metadata,
            )
            yield Named(f"a part of {file.name}", MemoryLine(memory))
    job.advance(file.size)


def _front_matter(text: str) -> tuple[object, str]:
    found = _FRONT_MATTER.match(text)
    if found is None:
        return None, text
    head = None
    with suppress(yaml.YAMLError, RecursionError):
        head = yaml.load(found[1], yaml.BaseLoader)
    is_between_rules = isinstance(head, str | list)
    return (None, text) if is_between_rules else (head, text[found.end() :])


def _only_points(statement: str, file: File, imported: set[Path | None]) -> bool:
    found = _POINTER.match(statement)
    if found is None or found["file"] is None:
        return found is not None
    return file.path is not None and file.path.parent / found["file"] in imported
