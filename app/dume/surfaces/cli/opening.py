"""What commands start with: a path or tenant as it was typed, and the home."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dume.core.errors import InvalidError
from dume.settings import load_settings

if TYPE_CHECKING:
    from dume.ops.operation import Call


def given_path(path: str) -> str:
    if not path:  # an unset shell variable, which would otherwise mean the working folder
        raise InvalidError("PATH is empty.")
    return path


def given_tenant(tenant: str) -> str:
    if not tenant.strip() or not tenant.isprintable():
        raise InvalidError("A tenant needs a printable name.")
    return tenant.strip()


def write_lines(file: str, lines: Iterable[bytes]) -> None:
    """To standard output for `-`, else whole and private."""
    from dume.portable.replacing import replacing

    if file == "-":
        sys.stdout.buffer.writelines(lines)
        return
    target = Path(given_path(file)).expanduser()
    if target.exists() and not target.is_file():
        raise InvalidError(f"{file} is not a file. For a pipe, give - as FILE.")
    with replacing(target.resolve()) as written:
        written.writelines(lines)


@contextmanager
def opened_call(entity: str | None, tenant: str, config: Path | None) -> Iterator["Call"]:
    from dume.access.grant import Grant
    from dume.ops.operation import Call
    from dume.runtime import Runtime

    settings, grant = load_settings(config), Grant.whole_tenant(given_tenant(tenant))
    named = grant.entity(entity, settings.default_entity_id)
    with Runtime(settings) as runtime:
        yield Call(runtime, grant, named, "cli")
