"""Registers from the fields of configuration files.

They are a function of the entity's files: after any change the wanted ones are worked out afresh,
and only registers that still carry the background flag are set or removed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.errors import DumeError
from dume.core.names import MAX_KEY, name_hash, normal_key
from dume.core.values import Value
from dume.kinds.documents.contents import read_content
from dume.kinds.documents.files import File, list_files
from dume.kinds.documents.folders import list_folders
from dume.kinds.registers.state import list_registers
from dume.kinds.registers.writer import RegisterWriter
from dume.records.edit import Edit

QUOTA = 256  # of an entity
FILE_QUOTA = 32

_MANIFESTS = ("pyproject.toml", "package.json", "cargo.toml", "pubspec.yaml", "composer.json")
_MANIFEST_TABLE = re.compile(r"^(?:project|package|tool[._]poetry)[._]", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")

Fields = Mapping[str, Value]


def wanted_registers(
    files: Iterable[File], fields_of: Callable[[File], Fields], ages: Mapping[str, int]
) -> Iterator[tuple[str, Value]]:
    """Best first, and without the entity's quota. `ages` lets an older folder keep its keys."""
    taken = set(BUILT_IN_BY_NAME)
    for file in sorted((each for each in files if each.has_fields), key=lambda f: _rank(f, ages)):
        for field, value in islice(fields_of(file).items(), FILE_QUOTA):
            if key := next((key for key in _keys(file, field) if key not in taken), None):
                taken.add(key)
                yield key, value


def refresh_registers(edit: Edit) -> None:
    draft, entity = edit.draft, edit.entity

    def fields_of(file: File) -> Fields:
        content = read_content(draft, entity.id, file.content)
        return content.fields if content else {}

    ages = {folder.path: folder.first_revision for folder in list_folders(draft, entity.id)}
    wanted = dict(islice(wanted_registers(list_files(draft, entity.id), fields_of, ages), QUOTA))
    records = {register.key: register.record for register in list_registers(draft, entity)}
    ours = [key for key, record in records.items() if record.background and not record.locked]
    with edit.quietly(edit.erasing), RegisterWriter(edit, background=True) as writer:
        for key in ours:
            if key not in wanted:
                writer.unset(key)
        for key, value in wanted.items():
            if key in ours or key not in records:
                _set(writer, key, value)


def _set(writer: RegisterWriter, key: str, value: Value) -> None:
    with suppress(DumeError):
        writer.set(key, value)
        return
    writer.unset(key)  # it does not fit the key's declared type, and the old value is stale


def _rank(file: File, ages: Mapping[str, int]) -> tuple[int, int, int, str]:
    name = file.path.rpartition("/")[2].lower()
    standing = _MANIFESTS.index(name) if name in _MANIFESTS else len(_MANIFESTS)
    return file.path.count("/"), ages.get(file.folder, 0), standing, file.path


def _keys(file: File, field: str) -> Iterator[str]:
    """From the shortest name to the one that cannot collide."""
    path = PurePosixPath(file.path)
    if path.name.lower() in _MANIFESTS:
        short = f"{path.parent} project {_MANIFEST_TABLE.sub('', field)}"
    else:
        short = f"{path.parent} {path.stem} {field}"
    whole = f"{path} {field}"
    unique = name_hash(f"{file.location} {field}").hex()[:6]
    for phrase in (short, whole, f"{PurePosixPath(file.folder).name} {short}"):
        with suppress(DumeError):
            yield normal_key(_joined(phrase))
    with suppress(DumeError):
        yield normal_key(f"{_joined(whole)[len(unique) + 1 - MAX_KEY :]}_{unique}")


def _joined(phrase: str) -> str:
    return "_".join(_WORD.findall(_HUMP.sub(" ", phrase))).upper()
