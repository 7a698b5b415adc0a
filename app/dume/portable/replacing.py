"""Replaces a file so that a crash leaves the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from dume.store.environment import sync_directory


@contextmanager
def replacing(target: Path, *, private: bool = True) -> Iterator[IO[bytes]]:
    """A file that is not `private` keeps the mode of the one that it replaces."""
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not private and target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        with suppress(PermissionError):  # a folder may be written to without being readable
            sync_directory(target.parent)
    finally:
        draft.unlink(missing_ok=True)
