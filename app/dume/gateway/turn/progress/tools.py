"""What a tool is for.

Tools are told apart by the words of their names and by their arguments, so that an unknown agent
is read like a known one.
"""

import re
from functools import lru_cache
from typing import Literal

from dume.wire.calls import Call

Kind = Literal["answer", "list", "new task", "task", "edit", "maybe edit", "shell", "other"]

_MAX_NAME = 128
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ANSWERING = re.compile(
    r"attempt completion|plan mode respon(?:d|se)|submit and exit|(?:submit |final )answer"
    r"|final (?:response|result|output)|ask (?:\w+ )?(?:questions?|user|human)|question"
    r"|request user input|(?:respond|reply)(?: to user)?|message user|finish|exit|done"
    r"|task (?:complete|done)"
)
READING = frozenset({"read", "view", "get", "list", "show", "preview", "check", "open", "grep"})
_LISTING = frozenset({"todo", "todos", "todowrite", "plan", "checklist", "tracker"})
EDITING = frozenset({"edit", "editor", "multiedit", "write", "overwrite", "patch", "replace"})
# These are also done to folders, records and pages.
CHANGING = frozenset(
    {"create", "delete", "remove", "move", "rename", "update", "modify"}
    | {"save", "append", "insert", "apply"}
)
_ON_FILES = frozenset({"file", "files", "fs", "diff", "content", "notebook"})
_RUNNING = frozenset({"shell", "bash", "exec", "execute", "command", "commands", "terminal"})


def kind_of(call: Call) -> Kind:
    return _kind_of_name(call.name[-_MAX_NAME:])


@lru_cache(maxsize=1024)
def _kind_of_name(name: str) -> Kind:
    own_name = name.rpartition("__")[2].rpartition(".")[2]  # without its server or namespace
    words = words_of(own_name)
    is_from_server = "__" in name  # its `reply` goes to someone else
    if not is_from_server and _ANSWERING.fullmatch(" ".join(words)):
        return "answer"
    if words == ["task", "create"]:
        return "new task"
    if words == ["task", "update"]:
        return "task"
    if not words or words[0] in READING:
        return "other"
    if _LISTING.intersection(words):
        return "list"
    if EDITING.intersection(words):
        return "edit"
    if CHANGING.intersection(words) and (len(words) == 1 or _ON_FILES.intersection(words)):
        return "edit"
    if _RUNNING.intersection(words):
        return "shell"
    return "maybe edit" if _ON_FILES.intersection(words) else "other"


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(name[:_MAX_NAME])]
