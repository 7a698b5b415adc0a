"""Folders as clients spell them, on any system. No I/O."""

import re
from collections.abc import Iterator

from dume.core.comparing import normalised
from dume.core.names import MAX_ENTITY_NAME, name_hash

_DRIVE = re.compile(r"[A-Za-z]:(?:[\\/]|\Z)")
_SHARE = re.compile(r"[\\/]{2}[^\\/]")
_LONG_FORM = re.compile(r"\A//\?/(?:UNC/|(?=[a-z]:))", re.IGNORECASE)
_WSL = re.compile(r"\A//wsl(?:\$|\.localhost)/[^/]+/*", re.IGNORECASE)
_HOME = re.compile(
    r"(?:[a-z]:|/mnt/[a-z]|/[a-z]|/var|/usr|//[^/]+)?(?:/(?:home|users)(?:/[^/]+)?)?/?|/root",
    re.IGNORECASE,
)
_COLLECTIONS = """
clients code dev desktop developer development documents downloads dropbox git github gitlab
ideaprojects mnt onedrive opt private projects pycharmprojects repos repositories sites source
sources src srv temp tmp var volumes work workspace workspaces www
"""
_COLLECTION_NAMES = frozenset(_COLLECTIONS.split())


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\\\")) or _DRIVE.match(path) is not None


def is_share(path: str) -> bool:
    """Of a `plain` path. Windows would connect to another machine to read it."""
    return _SHARE.match(path) is not None


def plain(path: str) -> str:
    """Windows spells one folder in several ways. One in WSL is spelt as Linux has it."""
    if not (_DRIVE.match(path) or _SHARE.match(path)):
        return path
    path = path.replace("\\", "/")
    if long_form := _LONG_FORM.match(path):
        path = path[long_form.end() :]
        if not _DRIVE.match(path):
            path = f"//{path}"
    path = _WSL.sub("/", path)
    return path[0].upper() + path[1:]


def spelt(path: str) -> str:
    """With forward slashes and none at the end, and with no `.` or `..` left."""
    path = plain(path)
    top, *names = normalised(path).split("/")
    if is_share(path):
        top = "/"
    kept: list[str] = []
    for name in names:
        if name == "..":
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return "/".join([top, *kept]) or "/"


def compared(path: str) -> str:
    """Of a `spelt` path or an origin. Windows ignores letter case."""
    is_windows = path[1:2] == ":" or path.startswith("//")
    return path.lower() if is_windows else path


def is_home(path: str) -> bool:
    """Somebody's home folder, or one above it. Clients start there when they have no project."""
    return _HOME.fullmatch(path) is not None


def holds_projects(path: str) -> bool:
    """By its name, it is where people keep unrelated things side by side."""
    return is_home(path) or path.rpartition("/")[2].lower() in _COLLECTION_NAMES


def upwards(path: str, top: str = "") -> Iterator[str]:
    """The folder and each one above it, as far as `top`."""
    while path and len(path) >= len(top):
        yield path
        path = path.rpartition("/")[0]


def as_name(path: str) -> str:
    if len(path) <= MAX_ENTITY_NAME:
        return path
    return f"{name_hash(path).hex()}...{path[-200:]}"
