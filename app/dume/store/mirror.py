"""Markdown copies of what the store holds, for people and agents who would rather read a file.

The store is the truth. A copy is written after the commit, and failing to write it fails nothing.
"""

import logging
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dume.core.names import Entity, name_hash

log = logging.getLogger(__name__)

_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")
_MOST_WRITES = 100  # of one file in a row, while other processes keep changing it
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9_-]+")


def safe_name(text: str) -> str:
    """A file name for any text, distinct even where the file system ignores letter case."""
    if _PLAIN.fullmatch(text):
        return text
    return f"{_NOT_PLAIN.sub('_', text)[:60]}~{name_hash(text)[:4].hex()}"


class Mirror:
    """One entity's folder under the home's assets/. `failed` says that a file is out of date."""

    def __init__(self, home: Path, tenant_name: str, entity: Entity) -> None:
        self.folder = home / "assets" / safe_name(tenant_name) / entity.uuid
        self.failed = False

    def refresh(self, name: str, current: Callable[[], str | None]) -> None:
        """Make the file say what `current` reads from the store; None removes it.

        Comparing again after writing keeps a slow process from leaving an older text behind.
        """
        path = self.folder / name
        try:
            for _ in range(_MOST_WRITES):
                if _content(path) == (wanted := _encoded(current())):
                    return
                _write(path, wanted)
            self.failed = True
        except OSError as error:
            self.failed = True
            log.warning("A file under assets/ was not written: %s", error.strerror)


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def _content(path: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def _write(path: Path, content: bytes | None) -> None:
    if content is None:
        return path.unlink(missing_ok=True)
    for folder in reversed([each for each in path.parents if not each.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)  # `parents` would leave the upper ones open
    # Forgetting may take the folder or the draft away meanwhile; the caller then tries again.
    with suppress(FileNotFoundError):
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    return None
