"""An agent's list of to-dos, from the calls that write and change it."""

import re
from typing import Any, NamedTuple

from dume.gateway.turn.progress.steps import Step
from dume.wire.calls import Call, LazyObject, json_value
from dume.wire.written_calls import CHECKLIST

MAX_TODOS = 30
MAX_TODO_CHARACTERS = 200
_LISTS = (
    "todos",
    "plan",
    "checklist",
    "todolist",
    "tasklist",
    "tasks",
    "items",
    "steps",
    "content",
)
_TITLES = ("content", "step", "subject", "title", "text", "task", "description")

_CLOSED = re.compile(r"(?i)complete|done|finished|cancel|deleted|skipped|abandoned")
_CHECKBOX = re.compile(r"(?m)^[ \t]*+(?:[-*+]|\d{1,3}[.)])?[ \t]*+\[(.?)\][ \t]++(\S.*)")
_TICKS = ("x", "X", "✓", "✔")
_TASK_ID = re.compile(r"Task #(\w{1,40}) created")


class _Todo(NamedTuple):
    id: str
    title: str  # empty in a change that keeps it
    is_open: bool | None  # None in a change that keeps it


class TodoChange(NamedTuple):
    todos: list[_Todo]
    is_whole: bool  # it replaces the list, and does not build on it


def open_todos(changes: tuple[TodoChange, ...]) -> list[str] | None:
    if not changes:
        return None
    todos: dict[object, _Todo] = {}
    for change in changes:
        for todo in change.todos:
            old = todos.get(todo.id, _Todo("", "", True))
            is_open = old.is_open if todo.is_open is None else todo.is_open
            todos[todo.id or len(todos)] = _Todo(todo.id, todo.title or old.title, is_open)
    titles = [todo.title for todo in todos.values() if todo.is_open and todo.title.strip()]
    if not titles and not all(todo.title for todo in todos.values()):
        return None  # the list was made before the history was summarised
    return [_one_line(title) for title in titles[:MAX_TODOS]]


def todo_change(step: Step) -> TodoChange | None:
    if step.kind not in ("list", "new task", "task"):
        return _checklist_beside(step.call)
    if not step.took_effect:
        return None
    fields = LazyObject(step.call.arguments)
    if step.kind == "list":
        todos = _todos_in(fields.get(*_LISTS))
        if todos is None:
            return None
        return TodoChange(todos, is_whole=fields.get("merge") is not True)
    if not fields:
        return None
    if step.kind == "new task":
        created = _TASK_ID.match(step.result_text)
        todo = _Todo(created[1] if created else "", fields.text(*_TITLES), True)
    else:
        todo = _todo(fields)._replace(title=fields.text("subject"))
    return TodoChange([todo], is_whole=False)


def _checklist_beside(call: Call) -> TodoChange | None:
    """Cline takes it whether or not the call succeeds."""
    arguments = call.arguments
    if call.cut_off or not isinstance(arguments, str | dict) or CHECKLIST not in arguments:
        return None
    todos = _todos_in(LazyObject(arguments).text("taskprogress"))
    return TodoChange(todos, is_whole=True) if todos else None


def _todos_in(value: Any) -> list[_Todo] | None:
    """Of a Markdown checklist, a list, or a list's JSON. None if it is none of these."""
    if isinstance(value, str):
        if boxes := _CHECKBOX.findall(value):
            return [_Todo("", title, mark not in _TICKS) for mark, title in boxes]
        value = json_value(value)
    if not isinstance(value, list):
        return None
    todos = []
    for entry in value:
        if not isinstance(entry, str):
            todos.append(_todo(LazyObject(entry)))
        elif box := _CHECKBOX.match(entry):
            todos.append(_Todo("", box[2], box[1] not in _TICKS))
        else:
            todos.append(_Todo("", entry, True))
    return todos


def _todo(fields: LazyObject) -> _Todo:
    state = fields.get("status", "state", "done", "completed")
    is_open = None
    if isinstance(state, str):
        is_open = not _CLOSED.match(state)
    elif isinstance(state, bool):
        is_open = not state
    return _Todo(str(fields.get("taskid", "id") or ""), fields.text(*_TITLES), is_open)


def _one_line(title: str) -> str:
    line = " ".join(title.lstrip()[: 2 * MAX_TODO_CHARACTERS].split())
    if len(line) > MAX_TODO_CHARACTERS:
        return line[: MAX_TODO_CHARACTERS - 1] + "…"
    return line
