"""The files that a call edits, creates or deletes."""

import re
from typing import Any

from dume.gateway.turn.progress.steps import Step
from dume.gateway.turn.progress.tools import CHANGING, EDITING, READING, words_of
from dume.wire.calls import LazyObject, json_value
from dume.wire.edit_blocks import BEGIN_PATCH, patched_paths
from dume.wire.prompt import strings_in

MAX_PATH_CHARACTERS = 400
_PATHS = ("filepath", "path", "targetfile", "notebookpath", "relativepath", "filename", "file")
_MOVES = ("source", "oldpath", "destination", "newpath")
_ROO_PATH = re.compile(r"<file>\s*+<path>([^<]++)</path>")


def paths_in(step: Step) -> list[str]:
    if step.kind == "shell":
        paths = _paths_patched_by_command(step.call.arguments)
    elif step.kind in ("edit", "maybe edit"):
        paths = _paths_edited(step)
    else:
        return []
    stripped = (path.strip() for path in paths)
    return [path for path in stripped if 0 < len(path) <= MAX_PATH_CHARACTERS and "\n" not in path]


def _paths_patched_by_command(arguments: Any) -> list[str]:
    if isinstance(arguments, str):
        if BEGIN_PATCH not in arguments:
            return []
        arguments = json_value(arguments) or arguments
    command = "\n".join(strings_in(arguments))
    before, begin, _ = command.partition(BEGIN_PATCH)
    is_applied = begin and ("apply_patch" in before or "applypatch" in before)
    return patched_paths(command) if is_applied else []


def _paths_edited(step: Step) -> list[str]:
    arguments = step.call.arguments
    fields = LazyObject(arguments)
    if not fields:
        return patched_paths(arguments) if isinstance(arguments, str) else []
    # One tool may both show and change files.
    action = words_of(fields.text("command", "action", "operation", "mode"))
    if READING.intersection(action) or fields.get("dryrun") is True:
        return []
    if step.kind == "maybe edit" and not (EDITING | CHANGING).intersection(action):
        return []
    if path := fields.text(*_PATHS):
        return [path, fields.text("newpath", "destination")]
    if patch := fields.text("input", "patchtext", "patch", "diff"):
        return patched_paths(patch)
    if isinstance(several := fields.get("files", "edits", "replacements", "paths"), list):
        return [
            each if isinstance(each, str) else LazyObject(each).text(*_PATHS) for each in several
        ]
    if fields.text("destination", "newpath"):
        return [fields.text(name) for name in _MOVES]
    return _ROO_PATH.findall(fields.text("args"))
