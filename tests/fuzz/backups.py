"""A damaged backup is refused by name, whether or not its checksums are right."""

from contextlib import suppress
from zipfile import ZipFile

from dume.core.errors import DumeError
from dume.portable.backup_file import open_backup
from tests.portable.homes import Home

WORDS = ["PK\x01\x02", "PK\x03\x04", "PK\x05\x06", "PK\x06\x06", "PK\x06\x07", '"dume.toml"']


def prepare(folder):
    home, path = Home(folder / "home"), folder / "backup.zip"
    home.ok("set", "DB=sqlite")
    home.ok("backup", path)
    with ZipFile(path) as archive:
        members = archive.read("manifest.json").replace(b"\n", b""), archive.read("cells.bin")

    def check(data):
        path.write_bytes(data)
        if not data.startswith(b"PK"):
            manifest, _, cells = data.partition(b"\n")
            with ZipFile(path, "w") as archive:
                archive.writestr("manifest.json", manifest)
                archive.writestr("cells.bin", cells)
        with suppress(DumeError), open_backup(path):
            pass

    return [path.read_bytes(), b"\n".join(members)], check
