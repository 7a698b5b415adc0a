"""What this machine's disk says of a folder. It reads git's files, and never runs git."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dume.projects import paths
from dume.projects.remotes import local_path, origin_url, remote_name

_MAX_FILE_BYTES = 1 << 20
_FRESH_SECONDS = 2
_REMEMBERED = 1024
_EXCLUDES_FILE = re.compile(r'(?im)^[ \t]*excludesfile[ \t]*=[ \t]*(?:"(.*)"|([^#;\r\n]*))')


class Checkout(NamedTuple):
    top: str
    main: str  # the top of its main worktree
    origin: str  # a remote's name or a folder; empty if it has none
    born: int  # differs for another repository in the same place; 0 if unknown
    config: Path


class Folder(NamedTuple):
    """Where a caller works."""

    stated: str  # as it spells it
    path: str  # with no link in it, if the disk was read
    checkout: Checkout | None = None
    in_repository: bool | None = None  # None if nobody knows
    is_home: bool = False

    @classmethod
    def unseen(cls, stated: str, in_repository: bool | None = None) -> "Folder":
        path = paths.spelt(stated)
        return cls(path, path, None, in_repository, paths.is_home(path))


def look_at(stated: str, in_repository: bool | None = None) -> Folder:
    """A folder that is not here, as in a container, has only its path."""
    unseen = Folder.unseen(stated, in_repository)
    path = paths.plain(stated)
    if not (_may_be_here(path) and os.path.isdir(path)):  # noqa: PTH112
        return unseen
    real = Path(os.path.realpath(path))
    checkout = checkout_of(real)
    return Folder(unseen.stated, _spelt(real), checkout, checkout is not None, _is_home(real))


def checkout_around(stored: str) -> Checkout | None:
    """Of a folder that may be gone, or another machine's."""
    return checkout_of(Path(stored)) if _may_be_here(stored) else None


def checkout_of(folder: Path, *, follows_origin: bool = True) -> Checkout | None:
    """A repository of dotfiles in a home folder holds no project."""
    for top in (folder, *folder.parents):
        if _is_home(top):
            return None
        if common := _common_folder(top / ".git"):
            main = common.parent if common.name == ".git" else _main_of(common, top)
            url = origin_url(_text(common / "config"))
            origin = _origin(url, main) if follows_origin or local_path(url) is None else ""
            born = _modified(common / "description")  # git writes it once
            return Checkout(_spelt(top), _spelt(main), origin, born, common / "config")
    return None


def exclude_files(checkout: Checkout) -> dict[str, Path]:
    """What git reads beside `.gitignore`, by the name to show. The later outranks the earlier."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - `Path.home` raises if there is none
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git"
    everywhere = usual / "ignore"
    for config in (usual / "config", home / ".gitconfig", checkout.config):
        for quoted, bare in _EXCLUDES_FILE.findall(_text(config)):
            everywhere = Path(checkout.top, os.path.expanduser(quoted or bare.strip()))  # noqa: PTH111
    files = {
        "git's global ignore file": everywhere,
        ".git/info/exclude": checkout.config.parent / "info/exclude",
    }
    real = {name: os.path.realpath(file) for name, file in files.items()}
    return {name: Path(file) for name, file in real.items() if os.path.isfile(file)}  # noqa: PTH113


class SeenFolders:
    """Spares a request all but one look at the disk."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[Folder, int, float]] = {}

    def look_at(self, stated: str, in_repository: bool | None) -> Folder:
        now = time.monotonic()
        if seen := self._seen.get(stated):
            folder, sign, since = seen
            if now - since < _FRESH_SECONDS and sign == _sign(folder):
                return folder
        if len(self._seen) >= _REMEMBERED:
            self._seen.clear()
        folder = look_at(stated, in_repository)
        self._seen[stated] = folder, _sign(folder), now
        return folder


def _may_be_here(path: str) -> bool:
    return Path(path).is_absolute() and not paths.is_share(path)


def _sign(folder: Folder) -> int:
    """It changes with a remote, or when the folder becomes a repository."""
    if not _may_be_here(folder.path):
        return 0
    return _modified(folder.checkout.config if folder.checkout else folder.path)


def _common_folder(entry: Path) -> Path | None:
    """Where git keeps what all worktrees share. In a worktree or submodule, `.git` is a file."""
    own = entry
    if pointer := _text(entry).removeprefix("gitdir:").strip():
        own = entry.parent / pointer
    if not _modified(own / "HEAD"):
        return None
    return Path(os.path.realpath(own / _text(own / "commondir").strip()))


def _main_of(common: Path, top: Path) -> Path:
    """A submodule is its own main worktree. A bare repository stands in for one."""
    return top if "modules" in common.parts else common


def _origin(url: str, main: Path) -> str:
    path = local_path(url)
    if path is None or not url:
        return remote_name(url)
    source = Path(os.path.realpath(main / path))
    if "@" in path and not os.path.isdir(source):  # noqa: PTH112
        return remote_name(url)  # a mistyped URL, which may hold a token
    source = source.parent if source.name == ".git" else source
    checkout = checkout_of(source, follows_origin=False)
    if checkout and checkout.top == _spelt(source):  # a clone of a clone
        return checkout.origin or checkout.main
    return _spelt(source)


def _is_home(folder: Path) -> bool:
    return paths.is_home(_spelt(folder)) or str(folder) == os.path.realpath(os.path.expanduser("~"))  # noqa: PTH111


def _spelt(path: Path) -> str:
    return paths.spelt(path.as_posix())


def _text(file: Path) -> str:
    """Only of a plain file: a pipe would never end."""
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
            return os.fsdecode(file.read_bytes()).replace("\0", "")
    return ""


def _modified(file: Path | str) -> int:
    try:
        return os.stat(file).st_mtime_ns  # noqa: PTH116 - a Path would cost more than the call
    except (OSError, ValueError):
        return 0
