"""Walks a folder without reading its files. It follows no link, so it cannot leave or loop."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dume.core.decoding import NotTextError, decode
from dume.core.errors import ForbiddenError, NotFoundError, excerpt
from dume.intake import exclusions
from dume.intake.ignores import IGNORE_FILES, Ignores, verdict_on
from dume.kinds.documents.files import Stamp, stamp_of
from dume.projects.checkouts import checkout_of, exclude_files

_JUNCTION = 0xA0000003  # Windows' kind of link to a folder
# A file may have become a link or a pipe since it was listed.
_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Found(NamedTuple):
    path: str
    size: int
    modified: int
    stamp: Stamp | None
    data: bytes | None = None  # of an upload


@dataclass(frozen=True, slots=True)
class Skip:
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class Unreached(Skip):
    """Nothing was learnt of it, so whatever an earlier ingest stored must stay."""


def read_file(location: str) -> bytes:
    """At most one byte past the limit."""
    with open(location, "rb", opener=lambda at, flags: os.open(at, flags | _OPEN_FLAGS)) as file:
        size = min(os.fstat(file.fileno()).st_size, exclusions.MAX_FILE_BYTES)
        data = file.read(size + 1) or b""
        grew = len(data) > size
        return data + file.read(exclusions.MAX_FILE_BYTES - size) if grew else data


def unreadable(path: str, error: OSError) -> Unreached:
    return Unreached(path, f"unreadable: {error.strerror or error}")


@dataclass(frozen=True)
class Crawl:
    target: Path  # a folder or a file, with its links resolved
    recursive: bool = True
    ignore_patterns: Sequence[str] = ()
    home: Path | None = None

    def check(self) -> None:
        shown = excerpt(str(self.target), 200)
        at_home = self.home is not None and self.target.is_relative_to(self.home)
        if reason := "Dume's own home" if at_home else exclusions.never_entered_above(self.target):
            raise ForbiddenError(f"{shown} is never ingested: {reason}.", code="path_excluded")
        try:
            self.target.stat()
        except OSError as error:
            message = f"{shown} cannot be ingested: {error.strerror}."
            raise NotFoundError(message, code="unknown_path") from None

    def __iter__(self) -> Iterator[Found | Skip]:
        """A folder's files in order of name, then its subfolders."""
        self.check()
        if not self.target.is_dir():
            yield _as_file(self.target.name, self.target.name, self.target.stat())
            return
        asked = [Ignores.of("", "the ignore patterns", self.ignore_patterns)]
        waiting: list[tuple[str, list[Ignores]]] = [("", [])]
        while waiting:
            base, above = waiting.pop()
            try:
                entries, ignores = self._open(base, above)
            except OSError as error:
                yield unreadable(base.removesuffix("/") or ".", error)
                continue
            outcomes = [self._visit(base, entry, [*ignores, *asked]) for entry in entries]
            yield from (each for each in outcomes if not isinstance(each, str))
            waiting += [(each, ignores) for each in reversed(outcomes) if isinstance(each, str)]

    def _open(
        self, base: str, above: list[Ignores]
    ) -> tuple[list[os.DirEntry[str]], list[Ignores]]:
        with os.scandir(self.target / base) as listing:
            entries = {entry.name: entry for entry in listing}
        ignores = list(above)
        if not base:
            ignores += _ignores_above(self.target)
        if ".git" in entries:
            ignores[:0] = _gits_own_ignores(self.target / base, base)
        for name in IGNORE_FILES:
            if name in entries and entries[name].is_file(follow_symlinks=False):
                ignores.append(Ignores.of(base, base + name, _patterns_in(entries[name].path)))
        return [entries[name] for name in sorted(entries)], ignores

    def _visit(
        self, base: str, entry: os.DirEntry[str], ignores: list[Ignores]
    ) -> Found | Skip | str:
        """A string is a folder to go into."""
        path = base + entry.name
        if not path.isascii() and (shown := _printable(path)) != path:
            return Skip(shown, "its name is not valid Unicode")
        try:
            status = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            return Skip(path, "deleted during the crawl")
        except OSError as error:
            return unreadable(path, error)
        is_folder = stat.S_ISDIR(status.st_mode)
        verdict = verdict_on(ignores, f"{path}/" if is_folder else path)
        if verdict and verdict.ignored:
            return Skip(path, f"ignored by {verdict.source}")
        if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
            return Skip(path, self._about_link(entry.path))
        if not is_folder:
            return _as_file(path, entry.name, status)
        wanted = verdict is not None and verdict.source.endswith(".dumeignore")
        if reason := self._why_pruned(Path(entry.path), wanted):
            return Skip(path, reason)
        return f"{path}/" if self.recursive else Unreached(path, "a subfolder; recursive is off")

    def _why_pruned(self, folder: Path, wanted: bool) -> str | None:
        if folder == self.home:
            return "Dume's own home"
        if reason := exclusions.never_entered(folder.name, folder.parent.name):
            return reason
        is_package = os.path.lexists(folder / "__init__.py")
        is_environment = os.path.lexists(folder / "pyvenv.cfg")
        built = is_environment or exclusions.is_built(folder.name, is_package=is_package)
        return exclusions.BUILT if built and not wanted else None

    def _about_link(self, location: str) -> str:
        try:
            real = Path(os.path.realpath(location, strict=True))
        except OSError:
            return "a link that is broken or loops"
        if not real.is_relative_to(self.target):
            return "a link that leaves the folder"
        return f"a link to {_printable(real.relative_to(self.target).as_posix())}"


def _ignores_above(target: Path) -> list[Ignores]:
    """Those of the repository that the target lies in, from its top down."""
    upwards = [target, *target.parents]
    top = next((each for each in upwards if os.path.lexists(each / ".git")), target)
    if top == target or checkout_of(top, follows_origin=False) is None:
        return []
    found = []
    for depth in range(upwards.index(top), 0, -1):
        folder = upwards[depth]
        own = _gits_own_ignores(top, "") if folder == top else []
        for file in (folder / name for name in IGNORE_FILES):
            if file.is_file() and not file.is_symlink():
                own.append(Ignores.of("", "../" * depth + file.name, _patterns_in(str(file))))
        lead = f"{target.relative_to(folder).as_posix()}/"
        found += [each._replace(lead=lead) for each in own]
    return found


def _gits_own_ignores(top: Path, base: str) -> list[Ignores]:
    checkout = checkout_of(top, follows_origin=False)
    files = exclude_files(checkout) if checkout else {}
    return [Ignores.of(base, name, _patterns_in(str(file))) for name, file in files.items()]


def _patterns_in(ignore_file: str) -> list[str]:
    data = read_file(ignore_file)
    if b"\0" not in data.partition(b"\n")[0]:
        data = data.replace(b"\0", b"")  # PowerShell's `>>` appends UTF-16 to any file
    try:
        return decode(data).text.splitlines()
    except NotTextError:
        raise OSError(f"its {Path(ignore_file).name} is binary, not text") from None


def _as_file(path: str, name: str, status: os.stat_result) -> Found | Skip:
    if not stat.S_ISREG(status.st_mode):
        return Skip(path, "not a regular file")
    if name == ".git":
        return Skip(path, "version control data")
    if reason := exclusions.never_read(name, status.st_size):
        return Skip(path, reason)
    stamp = stamp_of(status)
    storable = all(abs(part) < 2**63 for part in stamp)
    return Found(path, status.st_size, int(status.st_mtime), stamp if storable else None)


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
