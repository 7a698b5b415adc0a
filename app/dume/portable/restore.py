"""Makes a home hold what a backup holds, in one commit, losing nothing and letting nobody in."""

import heapq
import secrets
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from operator import attrgetter
from pathlib import Path

from msgspec import msgpack

from dume.access.keys import ApiKey, split_ids
from dume.core.decoding import decode, unix_lines
from dume.core.names import Entity
from dume.kinds.registers.changes import Flush
from dume.portable.backup import write_backup
from dume.portable.backup_file import Backup
from dume.portable.replacing import replacing
from dume.records.commit import Ask, Records
from dume.records.policy import Author
from dume.store.contract import SYSTEM_TENANT, CellChange, Store
from dume.store.spaces import TENANT_SPACES, Space

_ADDRESS = attrgetter("tenant", "space", "key")
_OF_ACCESS = (Space.API_KEY, Space.PERSONAL)  # the home's own are joined with the backup's
_REDIRECTING = {"home", "database_url"}  # settings that would lead away from the restored data


def holds_data(store: Store) -> bool:
    """Keys do not count, since a restore keeps them."""
    return any(tenant != SYSTEM_TENANT for tenant in store.tenants())


@dataclass
class Restore:
    records: Records
    home: Path
    backup: Backup
    add_keys: bool
    safety_copy: Path | None = None
    notes: list[str] = field(default_factory=list)
    _copied_head: int = 0

    @property
    def store(self) -> Store:
        return self.records.store

    def load_cells(self) -> int:
        self._copy_what_is_there()
        manifest = self.backup.manifest
        return self.store.load(self._cells, manifest.head, manifest.store_format)

    def start_conversations_afresh(self, revision: int) -> None:
        """On every node: a pin may show a handoff that is gone, or a version that is reused."""
        if not self._copied_head:
            return  # the store had never been written
        owners = {
            (change.tenant, change.key[:16])
            for change in self.store.changes(revision - 1)
            if change.space not in TENANT_SPACES and change.tenant != SYSTEM_TENANT
        }
        writes = [
            self.records.submit(Author.upkeep("restore", tenant), Entity("", id), [Ask(Flush())])
            for tenant, id in owners
        ]
        for write in writes:
            write.result()

    def place_files(self) -> None:
        for name in self.backup.manifest.files:
            self._place(self.home / name, self.backup.file(name))
        for name in self.backup.manifest.asset_folders:
            (self.home / "assets" / name).mkdir(mode=0o700, parents=True, exist_ok=True)

    def _cells(self) -> Iterator[CellChange]:
        """Called while writers wait, so that it sees late writes and revocations."""
        self._copy_what_is_there()
        others = (cell for cell in self.backup.cells() if cell.space not in _OF_ACCESS)
        return heapq.merge(self._keys(), self._personal_entities(), others, key=_ADDRESS)

    def _copy_what_is_there(self) -> None:
        if (head := self.store.head()) != self._copied_head and holds_data(self.store):
            moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            name = f"before-restore-{moment}-{secrets.token_hex(2)}.zip"
            self.safety_copy = self.safety_copy or self.home / "backups" / name
            self.safety_copy.parent.mkdir(mode=0o700, exist_ok=True)
            write_backup(self.store, self.home, self.safety_copy)
        self._copied_head = head

    def _keys(self) -> list[CellChange]:
        """A key that the home lacks may have been cleared on purpose, so it is not let back in."""
        with self.store.read(SYSTEM_TENANT) as snapshot:
            held = snapshot.scan(Space.API_KEY)
            keys = {cell.key: CellChange(Space.API_KEY, SYSTEM_TENANT, *cell) for cell in held}
        saved = self._saved(Space.API_KEY)
        unknown = [cell for cell in saved if cell.key not in keys]
        self.notes[:] = _key_notes(len(keys), unknown, self.add_keys)
        revoked = [cell for cell in saved if cell.key in keys and _is_revoked(cell)]
        taken = unknown if self.add_keys or not keys else []
        return sorted((keys | {cell.key: cell for cell in revoked + taken}).values(), key=_ADDRESS)

    def _personal_entities(self) -> list[CellChange]:
        """A key that the home keeps must keep its personal entity to itself, however new it is."""
        with self.store.read(SYSTEM_TENANT) as snapshot:
            held = snapshot.scan(Space.PERSONAL)
            cells = {cell.key: CellChange(Space.PERSONAL, SYSTEM_TENANT, *cell) for cell in held}
        for saved in self._saved(Space.PERSONAL):
            own = cells.get(saved.key, saved)
            ids = split_ids(own.value or b"") | split_ids(saved.value or b"")
            cells[saved.key] = own._replace(value=b"".join(sorted(ids)))
        return sorted(cells.values(), key=_ADDRESS)

    def _saved(self, space: Space) -> list[CellChange]:
        system = takewhile(lambda cell: cell.tenant == SYSTEM_TENANT, self.backup.cells())
        return [cell for cell in system if cell.space == space]

    def _place(self, path: Path, content: bytes) -> None:
        if path.is_file() and path.read_bytes() == content:
            return
        is_settings = path == self.home / "dume.toml"
        cause = "differs from the backup's, and was kept" if path.exists() else ""
        if cause := cause or (_why_unfit(content) if is_settings else ""):
            self.notes.append(f"{path} {cause}. The backup's is in {path.name}.restored.")
            path = path.with_name(f"{path.name}.restored")
        elif is_settings:
            self.notes.append(f"{path} was restored. A server reads it when it starts.")
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(path) as file:
            file.write(content)


def _is_revoked(cell: CellChange) -> bool:
    return msgpack.decode(cell.value or b"", type=ApiKey).revoked


def _key_notes(held: int, unknown: list[CellChange], add_keys: bool) -> Iterator[str]:
    working = sum(not _is_revoked(cell) for cell in unknown)
    if held:
        yield "This home's API keys were kept, and revoked ones stay revoked."
    if held and working and not add_keys:
        yield f"API keys that only the backup has were left out ({working}); --add-keys adds them."
    elif working or (unknown and not held):
        yield (
            f"The backup's API keys are in force ({working}), even any that was revoked where "
            "this home has no record of it. See `dume keys list`."
        )


def _why_unfit(settings: bytes) -> str:
    try:
        text = unix_lines(decode(settings).text)
        named = sorted(_REDIRECTING & tomllib.loads(text).keys())
    except ValueError:
        return "was not restored, since it is not valid TOML"
    return f"was not restored, since it sets {' and '.join(named)}" if named else ""
