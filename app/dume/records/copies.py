"""Makes an entity's folder of assets show what the store holds, and nothing that it has lost."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dume.core.errors import StoreError
from dume.core.names import Entity
from dume.records.journal import Ref
from dume.records.kind import Kinds, Page
from dume.store.contract import Store, Tenant
from dume.store.mirror import Mirror

_ABANDONED_SECONDS = 60


@dataclass(frozen=True)
class Copies:
    """Each method but `prune` returns False if a file could not be put right."""

    assets: Mirror
    store: Store
    kinds: Kinds
    tenant: Tenant
    entity: Entity

    def refresh(self, refs: Iterable[Ref]) -> bool:
        """Just the copies of these records, which must exist."""
        pages: dict[str, Page] = {}
        with self.store.read(self.tenant) as snapshot:
            for kind, keys in self.kinds.grouped(refs):
                pages |= kind.pages(snapshot, self.entity, set(keys))
        return self._show(pages)

    def align(self) -> bool:
        """It leaves alone any file that Dume would not have made."""
        folder = self.assets.folder
        patterns = {pattern for kind in self.kinds for pattern in kind.page_patterns}
        files = [path for pattern in patterns for path in folder.glob(pattern)]
        pages = self._all_pages()
        for path in (*files, *_abandoned_drafts(folder)):
            name = path.relative_to(folder).as_posix()
            if name not in pages:
                self.assets.refresh(name, lambda: None)
        return self._show(pages)

    def prune(self) -> None:
        """Removes any other file too, and raises if it cannot: one may show what was forgotten."""
        folder = self.assets.folder
        files = [path for path in folder.rglob("*") if path.is_file()]
        pages = self._all_pages()
        try:
            for path in files:
                if path.relative_to(folder).as_posix() not in pages:
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"The store has forgotten, but a copy remains: {error}") from error
        self._show(pages)
        if self.assets.failed and files:
            raise StoreError(f"The store has forgotten, but a copy remains in {folder}.")

    def _all_pages(self) -> dict[str, Page]:
        pages: dict[str, Page] = {}
        with self.store.read(self.tenant) as snapshot:
            for kind in self.kinds:
                pages |= kind.pages(snapshot, self.entity, None)
        return pages

    def _show(self, pages: Mapping[str, Page]) -> bool:
        for name, page in pages.items():
            self.assets.refresh(name, partial(self._text, page))
        if not pages:
            for folder in (*self.assets.folder.glob("*"), self.assets.folder):
                with suppress(OSError):
                    folder.rmdir()
        return not self.assets.failed

    def _text(self, page: Page) -> str | None:
        with self.store.read(self.tenant) as snapshot:
            return page(snapshot)


def _abandoned_drafts(folder: Path) -> Iterator[Path]:
    """What a process left when it died while writing a copy."""
    for path in (*folder.glob(".????????"), *folder.glob("*/.????????")):
        with suppress(OSError):
            if path.is_file() and path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                yield path
