"""The files and payloads that Dume reads, and the lines of an export."""

from collections.abc import Iterator

from msgspec.structs import fields

from dume.code.languages import PYTHON_SUFFIXES
from dume.code.treesitter.dialects import SUFFIXES as CODE_SUFFIXES
from dume.kinds import KINDS
from dume.kinds.cards import report
from dume.kinds.cards.filing import POINTERS
from dume.kinds.documents.formats import MANIFESTS, SUFFIXES
from dume.portable.exporting import VERSION
from dume.records.lines import tag_of
from dume.search.languages import LANGUAGES
from dume.surfaces.reference.markdown import Row, as_code, page, table

_OLD_OFFICE = ("doc", "xls")  # known only so that a skip can say what to save them as
_READERS = """Ingest picks a reader by the file's name, and reads any other text file as code. \
PDF needs the
`documents` extra. A file that cannot be read, or is past a [limit](limits.md#files), is skipped \
with its reason."""
_REGISTERS = f"""Registers come from {as_code(MANIFESTS)} and `compose.yaml`; from other TOML and \
INI files; and
from JSON and YAML that is named like `config`, `settings` or `app`, or lies in a `config` folder.
Top-level values count, as do those of `[project]`, `[tool.poetry]`, `[package]` and
`[workspace.package]`. A section's or service's ports become `server_port` or `web_port_2`.
Lock files, and files under `fixtures` or `testdata`, give none."""
_CARDS = """A payload is an object, JSON text or plain text. Of a field's names, the first that is \
present counts.
An error's class may also be `exception.type`, and its fingerprint is `ERR_` and the 4-byte BLAKE2b
of `CLASS::METHOD`. Plain text may begin with its id, as in `PR #42:` or `OPS-7:`. A card with no id
is filed under a hash of its text."""
_EXPORTS = f"""An export of version {VERSION} is JSON lines. The field `record` says what a line \
is. The first is
`dume_export` and the last is `end`, so a file that was cut short is refused."""


def formats_page() -> str:
    readers = [
        (name, as_code(suffixes.split()))
        for name, suffixes in SUFFIXES.items()
        if name not in _OLD_OFFICE
    ]
    code = [*PYTHON_SUFFIXES, *" ".join(CODE_SUFFIXES).split()]
    return page(
        "File formats",
        "## What ingest reads",
        _READERS,
        table(("reader", "names"), readers),
        _REGISTERS,
        f"The code graph reads {as_code(code)}.",
        f"Search knows the forms of words in English, {', '.join(map(str.title, LANGUAGES))}.",
        "## Exports",
        _EXPORTS,
        table(("record", "fields"), _export_lines()),
    )


def cards_page() -> str:
    parts = [_CARDS]
    for kind in dict.fromkeys(report.KINDS.values()):
        types = [name for name, filed_as in report.KINDS.items() if filed_as == kind]
        names = {"id": report.IDS[kind], **report.FIELDS[kind], **report.CONTEXT}
        if report.OTHER_NAMES[kind]:
            names["also read"] = report.OTHER_NAMES[kind]
        rows = ((field, as_code(spellings.split())) for field, spellings in names.items())
        parts += [
            f"## `intake_type` {as_code(types)}",
            table(("field", "names in a payload"), rows),
            f"The latest active card sets the registers {as_code(POINTERS[kind].values())}.",
        ]
    return page("Cards' payloads", *parts)


def _export_lines() -> Iterator[Row]:
    for kind in KINDS:
        for line in kind.lines:
            yield f"`{tag_of(line)}`", as_code(field.encode_name for field in fields(line))
