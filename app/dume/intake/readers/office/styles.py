"""Named styles, each of which changes the look of the style that it is based on."""

from typing import TypedDict

from dume.intake.readers.looks import Look, Shift

LONGEST_CHAIN = 32  # a damaged file may base a style on itself


class Changes(TypedDict, total=False):
    shift: Shift
    struck: bool
    hidden: bool


def changed(look: Look, changes: Changes) -> Look:
    return look._replace(**changes) if changes else look


class Styles:
    def __init__(self) -> None:
        self._defined: dict[str, tuple[str, Changes]] = {}
        self._resolved: dict[str, Changes] = {}

    def define(self, name: str, base: str, changes: Changes) -> None:
        self._defined[name] = (base, changes)
        self._resolved.clear()

    def apply(self, name: str, look: Look) -> Look:
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name)
        return changed(look, self._resolved[name])

    def _resolve(self, name: str) -> Changes:
        changes: Changes = {}
        for _ in range(LONGEST_CHAIN):
            if name not in self._defined:
                break
            name, own = self._defined[name]
            changes = own | changes
        return changes
