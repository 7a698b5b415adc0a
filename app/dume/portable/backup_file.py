"""The backup format: a ZIP file of a manifest, the cells and the home's own files.

It is permanent. The file uses deflate and ZIP64, and has a CRC-32 for each member.

- `manifest.json` is a `Manifest`. No cell's revision is higher than its `head`.
- `cells.bin` has each live cell, in order of tenant, space and key: `_HEADER`, the key, the value.
- `files/NAME` is each of the manifest's `files`.

A reader ignores other members and fields, and refuses a higher version or an unknown space. A
manifest can name nothing outside the home.
"""

import lzma
import re
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import msgspec
from msgspec import Meta, Struct

from dume.core.errors import InvalidError
from dume.kinds import KINDS
from dume.store.cells import MAX_KEY_BYTES
from dume.store.contract import CellChange, Tenant
from dume.store.spaces import Space
from dume.store.versions import FORMAT as STORE_FORMAT

FORMAT, VERSION = "dume-backup", 1
MAX_FILE_BYTES = 32 << 20

OWN_FILE = re.compile(r"\A(dume\.toml|packs/[^/\\:\x00-\x1f\ud800-\udfff]+\.(?i:toml|json))\Z")
TENANT_FOLDER = re.compile(r"\A[A-Za-z0-9_~-]{1,69}\Z")

_MANIFEST, _CELLS, _FILES = "manifest.json", "cells.bin", "files/"
_HEADER = struct.Struct(">8sBQHI")  # tenant, space, revision, and the lengths of key and value
_BLOCK = 1 << 20
_SPACES = {space.value: space for space in {*Space, *KINDS.spaces}}
# What zipfile lets through from bad bytes: a flipped flag reads as a password or another method.
_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError, OSError)


class _Label(Struct):
    """What the manifest of every version has."""

    format: str
    version: Annotated[int, Meta(ge=1)]


class Manifest(_Label):
    store_format: Annotated[int, Meta(ge=1)]
    created: Annotated[datetime, Meta(tz=True)]
    head: Annotated[int, Meta(ge=0, lt=1 << 62)]
    cells: int
    files: list[Annotated[str, Meta(pattern=OWN_FILE.pattern)]]
    asset_folders: list[Annotated[str, Meta(pattern=TENANT_FOLDER.pattern)]]


class BackupWriter:
    def __init__(self, archive: ZipFile, created: datetime) -> None:
        self._archive, self._moment = archive, created.timetuple()[:6]

    def add_cells(self, cells: Iterable[CellChange]) -> int:
        count, block = 0, bytearray()
        with self._archive.open(self._member(_CELLS), "w", force_zip64=True) as member:
            for space, tenant, key, value, revision in cells:
                count, value = count + 1, value or b""
                block += _HEADER.pack(tenant, space, revision, len(key), len(value)) + key + value
                if len(block) >= _BLOCK:
                    member.write(block)
                    block.clear()
            member.write(block)
        return count

    def add_files(self, files: Mapping[str, Path]) -> None:
        for name, path in files.items():
            self._archive.writestr(self._member(_FILES + name), path.read_bytes())

    def add_manifest(self, manifest: Manifest) -> None:
        text = msgspec.json.format(msgspec.json.encode(manifest))
        self._archive.writestr(self._member(_MANIFEST), text + b"\n")

    def _member(self, name: str) -> ZipInfo:
        member = ZipInfo(name, self._moment)
        member.compress_type = ZIP_DEFLATED
        return member


class Backup:
    """Every byte that a restore will use has been checked by the time that one exists."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        self.path, self._archive = path, archive
        self.manifest = self._read_manifest()
        for name in self.manifest.files:
            self.file(name)
        with self._open(_CELLS) as member:
            while member.read(_BLOCK):  # the checksum first, so that no damaged length is believed
                pass
        if (count := sum(1 for _ in self.cells())) != self.manifest.cells:
            raise _damaged(path, f"it has {count} of {self.manifest.cells} cells")

    def file(self, name: str) -> bytes:
        return self._whole(_FILES + name)

    def cells(self) -> Iterator[CellChange]:
        previous = (b"", 0, b"")
        with self._open(_CELLS) as member:
            while header := member.read(_HEADER.size):
                cell = self._cell(header, member)
                if previous >= (previous := (cell.tenant, cell.space, cell.key)):
                    raise ValueError("its cells are out of order")
                yield cell

    def _cell(self, header: bytes, member: IO[bytes]) -> CellChange:
        if len(header) < _HEADER.size:
            raise EOFError("a cell is cut short")
        tenant, space, revision, key_size, value_size = _HEADER.unpack(header)
        if key_size > MAX_KEY_BYTES or not 0 < revision <= self.manifest.head:
            raise ValueError("a cell's key or revision is out of range")
        if len(body := member.read(key_size + value_size)) < key_size + value_size:
            raise EOFError("a cell is cut short")
        if space not in _SPACES:
            raise _too_new(self.path, f"a kind of data (space {space})")
        return CellChange(
            _SPACES[space], Tenant(tenant), body[:key_size], body[key_size:], revision
        )

    def _read_manifest(self) -> Manifest:
        names = self._archive.namelist()
        foreign = _foreign(self.path, f"it is a ZIP file without Dume's {_MANIFEST}")
        if _MANIFEST not in names:
            raise foreign
        raw = self._whole(_MANIFEST)
        try:
            label = msgspec.json.decode(raw, type=_Label)
            if label.format != FORMAT:
                raise foreign
            if label.version > VERSION:
                raise _too_new(self.path, f"backup format {label.version}")
            manifest = msgspec.json.decode(raw, type=Manifest)
        except (ValueError, msgspec.DecodeError) as error:
            damaged = _damaged(self.path, f"its manifest is wrong: {error}")
            raise (damaged if _CELLS in names else foreign) from None
        if manifest.store_format > STORE_FORMAT:
            raise _too_new(self.path, f"store format {manifest.store_format}")
        return manifest

    def _whole(self, name: str) -> bytes:
        with self._open(name) as member:
            if len(content := member.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
                raise ValueError(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB")
            return content

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(name) as member:
                yield member
        except KeyError:
            raise _damaged(self.path, f"{name} is missing") from None
        except _DAMAGE as error:
            raise _damaged(self.path, str(error) or f"{name} is cut short") from None


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InvalidError(f"{path} {cause}. Name a file made by `dume backup`.", code="no_backup")
    with path.open("rb") as file, _archive_in(path, file) as archive:
        yield Backup(path, archive)


def _archive_in(path: Path, file: IO[bytes]) -> ZipFile:
    start = file.read(2)
    try:
        return ZipFile(file)
    except _DAMAGE:
        if start == b"PK":
            raise _damaged(path, "its end is cut off or garbled") from None
        raise _foreign(path, "it is not a ZIP file" if start else "it is empty") from None


def _damaged(path: Path, cause: str) -> InvalidError:
    return InvalidError(f"{path} is damaged: {cause}. Nothing was changed.", code="backup_damaged")


def _foreign(path: Path, cause: str) -> InvalidError:
    return InvalidError(
        f"{path} was not made by `dume backup`: {cause}. Nothing was changed. "
        "For a file from `dume export`, use `dume import`.",
        code="not_a_backup",
    )


def _too_new(path: Path, what: str) -> InvalidError:
    return InvalidError(
        f"{path} has {what}, which is newer than this version of Dume reads. "
        "Upgrade Dume to restore it. Nothing was changed.",
        code="backup_too_new",
    )
