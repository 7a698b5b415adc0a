"""Ignore patterns as git reads them: the deepest file that has a say decides."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from pathspec.pattern import RegexPattern

IGNORE_FILES = (".gitignore", ".dumeignore")  # the later outranks the earlier


class Ignores(NamedTuple):
    base: str  # the folder that they stand in, from the root, with its slash
    source: str
    patterns: list[RegexPattern]
    lead: str = ""  # if they stand above the root: the way down to it, with its slash

    @classmethod
    def of(cls, base: str, source: str, lines: Iterable[str]) -> "Ignores":
        patterns: list[RegexPattern] = []
        for line in lines:
            with suppress(ValueError):  # git passes over a malformed line too
                patterns += GitIgnoreSpec.from_lines([_inside_only(line)]).patterns
        return cls(base, source, [each for each in reversed(patterns) if each.include is not None])


class Verdict(NamedTuple):
    ignored: bool
    source: str


def verdict_on(stack: Sequence[Ignores], path: str) -> Verdict | None:
    """A folder's path ends with a slash. The folders above it are known not to be ignored."""
    for ignores in reversed(stack):
        relative = ignores.lead + path[len(ignores.base) :]
        for pattern in ignores.patterns:
            if (found := pattern.match_file(relative)) and _names_it(found.match.end(), relative):
                return Verdict(bool(pattern.include), ignores.source)
    return None


def _names_it(end: int, path: str) -> bool:
    """pathspec also matches what is under a matching folder; git's `!folder/` does not."""
    return end == len(path) or path[end - 1 : end] != "/"


def _inside_only(line: str) -> str:
    """`logs/**` leaves the folder itself alone, so that a later `!logs/keep` can work."""
    if line.lstrip("!").strip() in ("*/", "**/"):
        return line.replace("**/", "*/").replace("*/", "?*/")
    bare = line.rstrip()
    return f"{bare}/?*" if bare.endswith("/**") else f"{bare}?*/" if bare.endswith("/**/") else line
