"""The recorded surface, and what a difference from it means.

A surface maps a name, such as `route POST /api/mutate > takes value`, to a set of traits.
"""

import re
from pathlib import Path

FILE = Path(__file__).with_name("surface.txt")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
PROMISE = (
    "This breaks the first promise of docs/compatibility.md: a program that follows a release's "
    "docs keeps working. If users gain by it, give the upgrade step in CHANGELOG.md."
)
FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")

_HEADING = "# Written by `scripts/promises surface`. See docs/compatibility.md.\n"


def read(path):
    lines = (line.partition(" :: ") for line in path.read_text("utf-8").splitlines()[1:])
    return {name: set(filter(None, traits.split("; "))) for name, _, traits in lines}


def announced(changelog):
    """The names that the newest section breaks on purpose, in entries that give an upgrade step."""
    newest = changelog.split("\n## ")[1]
    entries = (entry for entry in newest.split("\n- ") if "Upgrade:" in entry)
    return {name for entry in entries for name in re.findall(r"<!-- breaks: (.+?) -->", entry)}


def save(path, surface, *, unreleased=False, changelog=CHANGELOG):
    deliberate = announced(changelog.read_text("utf-8"))
    found = breaks(read(path), surface) if path.exists() else []
    found = [each for each in found if each.rpartition(": ")[0] not in deliberate]
    if found and not unreleased:
        raise SystemExit("\n".join([PROMISE, *found, "Nothing was recorded."]))
    lines = (
        f"{name} :: {'; '.join(sorted(traits))}\n" if traits else f"{name}\n"
        for name, traits in sorted(surface.items())
    )
    path.write_text(_HEADING + "".join(lines), "utf-8", newline="\n")


def complaint(old, new):
    """Empty if nothing differs."""
    if found := breaks(old, new):
        return "\n".join([PROMISE, *found])
    if added := [name for name in sorted(new) if new[name] != old.get(name)]:
        advice = "These are public for good once released. Record them: scripts/promises surface"
        return "\n".join([advice, *added])
    return ""


def breaks(old, new):
    found = []
    for name in sorted(old.keys() | new.keys()):
        parent = name.rpartition(" > ")[0]
        if name not in new:
            if parent not in old or parent in new:
                found.append(f"{name}: removed or renamed")
        elif name in old:
            changes = _reply_changes if " > gives " in name else _input_changes
            found += [f"{name}: {change}" for change in changes(old[name], new[name])]
        elif parent in old and "required" in new[name] and " > gives " not in name:
            found.append(f"{name}: new and required")
    return found


def _input_changes(old, new):
    """An input may come to accept more."""
    for trait in sorted(old - new):
        if trait not in ("required", "listed values only") and not _is_limit(trait):
            yield f"lost `{trait}`"
    for trait in sorted(new - old):
        if trait in ("required", "listed values only") or _is_tighter(trait, old):
            yield f"newly `{trait}`"


def _reply_changes(old, new):
    """A reply may gain fields and listed values, but keeps its types."""
    yield from (f"lost `{trait}`" for trait in sorted(old - new))
    yield from (f"newly `{trait}`" for trait in sorted(new - old) if trait.startswith("type "))


def _is_limit(trait):
    return trait.partition(" ")[0] in FLOORS + CEILINGS


def _is_tighter(trait, old):
    if not _is_limit(trait):
        return trait.startswith("pattern ")
    kind, bound, *where = trait.split()
    alike = (each.split() for each in old if _is_limit(each))
    before = [float(was) for other, was, *there in alike if (other, there) == (kind, where)]
    return not before or (
        float(bound) > min(before) if kind in FLOORS else float(bound) < max(before)
    )
