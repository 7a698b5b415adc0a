"""The backup that a migration leaves, which the version before can restore.

Nobody asked for it, so it must not outlast anything that is erased for good.
"""

from collections.abc import Iterable
from pathlib import Path

from dume.core.errors import StoreError
from dume.portable.backup import write_cells
from dume.store.contract import CellChange

_FOLDER = "before-upgrade"


def keep_way_back(home: Path, cells: Iterable[CellChange], head: int, store_format: int) -> Path:
    target = home / _FOLDER / f"format-{store_format}.zip"
    try:
        target.parent.mkdir(mode=0o700, exist_ok=True)
        write_cells(cells, lambda: head, store_format, home, target)
    except OSError as error:
        raise StoreError(
            "The data is from an older Dume, and was not converted, since it could not first be "
            f"backed up in {target.parent}: {error}. Make room there, and try again."
        ) from None
    return target


def drop_way_back(home: Path) -> list[str]:
    """Returns a note if there was one. It has no path, since any key may read it."""
    found = list((home / _FOLDER).glob("*"))  # with any part that a killed process left
    for path in found:
        path.unlink(missing_ok=True)
    return ["The backup that Dume made before its upgrade was erased too."] if found else []
