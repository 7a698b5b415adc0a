"""Writes a home to one file, from one snapshot, while others go on writing."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

from dume.core.errors import TooLargeError
from dume.portable import backup_file
from dume.portable.backup_file import BackupWriter, Manifest
from dume.portable.replacing import replacing
from dume.store.contract import CellChange, Store
from dume.store.versions import FORMAT as STORE_FORMAT


def write_backup(store: Store, home: Path, target: Path) -> Manifest:
    return write_cells(store.dump(), store.head, STORE_FORMAT, home, target)


def write_cells(
    dump: Iterable[CellChange], head: Callable[[], int], store_format: int, home: Path, target: Path
) -> Manifest:
    files, created = _own_files(home), datetime.now(UTC).replace(microsecond=0)
    folders = sorted(path.name for path in home.glob("assets/*/"))
    with replacing(target) as file, ZipFile(file, "w") as archive:
        writer = BackupWriter(archive, created)
        cells = writer.add_cells(dump)
        writer.add_files(files)
        manifest = Manifest(
            format=backup_file.FORMAT,
            version=backup_file.VERSION,
            store_format=store_format,
            created=created,
            head=head(),  # read after the dump, so that it is past every cell
            cells=cells,
            files=list(files),
            asset_folders=list(filter(backup_file.TENANT_FOLDER.match, folders)),
        )
        writer.add_manifest(manifest)
    return manifest


def left_out(home: Path, manifest: Manifest) -> list[str]:
    """What lies among the packs, but is no pack or has a name that some systems refuse."""
    names = (f"packs/{path.name}" for path in sorted(home.glob("packs/[!.]*")))
    return [name for name in names if name not in manifest.files]


def _own_files(home: Path) -> dict[str, Path]:
    found = {}
    for path in (home / "dume.toml", *sorted(home.glob("packs/*"))):
        name = path.relative_to(home).as_posix()
        if backup_file.OWN_FILE.match(name) and path.is_file():
            if path.stat().st_size > backup_file.MAX_FILE_BYTES:
                raise TooLargeError(f"{path} is too large to be settings or a pack. Move it away.")
            found[name] = path
    return found
