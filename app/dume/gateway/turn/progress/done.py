"""The open to-dos and the edited files that a conversation's steps add up to."""

from typing import NamedTuple

from dume.gateway.turn.progress.files import paths_in
from dume.gateway.turn.progress.formats import edit_formats
from dume.gateway.turn.progress.steps import Step, step_of, steps_in, written_steps
from dume.gateway.turn.progress.todos import TodoChange, open_todos, todo_change
from dume.wire.edit_blocks import Format
from dume.wire.prompt import Prompt
from dume.wire.reply import Reply

MAX_FILES = 50
_MAX_CHANGES = 2000  # to one list of to-dos


class Progress(NamedTuple):
    todos: list[str] | None  # the open items of the newest list; None if there is no list
    files: list[str]  # edited, created or deleted: oldest first, each once
    is_all_refused: bool = False  # it shows edits that had counted at once, and none that stands


class _Done(NamedTuple):
    changes: tuple[TodoChange, ...]  # since the last whole list
    paths: dict[str, int]  # in the order of their first edits, with the number of the last
    has_taken_back: bool = False  # an edit that had counted at once

    def after(self, steps: list[Step]) -> "_Done":
        changes, paths, has_taken_back = self
        for step in steps:
            if change := todo_change(step):
                changes = (change,) if change.is_whole else (*changes[-_MAX_CHANGES:], change)
            edited = paths_in(step)
            if step.is_refused and not step.call.name:
                has_taken_back = True
            if edited and step.took_effect:
                paths = paths | dict.fromkeys(edited, max(paths.values(), default=0) + 1)
                if len(paths) > 2 * MAX_FILES:
                    paths = {path: paths[path] for path in _last_edited(paths)}
        return _Done(changes, paths, has_taken_back)


def progress_in(prompt: Prompt, start: int, reply: Reply | None) -> Progress:
    """What the items from slot `start` on show, and the reply.

    A call counts once a request brings its result, since what is stored is not taken back. An edit
    that is written as text, as for aider, has no result, and counts until the client complains.
    """
    formats = edit_formats(prompt)
    done = _done_in(prompt, range(max(start, 1), len(prompt.items)), formats)
    if reply is not None:
        steps = written_steps(reply.text, formats)
        steps += (step_of(call.joined()) for call in reply.calls)
        if reply.flawed and reply.calls:
            steps[-1].call.cut_off = True  # an upstream may close the JSON of half a call
        for step in steps:
            step.is_pending = bool(step.call.name)
        done = done.after(steps)
    changes = done.changes
    if changes and not changes[0].is_whole:
        changes = _done_in(prompt, range(1, start), []).changes + changes
    is_all_refused = done.has_taken_back and not done.paths
    return Progress(open_todos(changes), _last_edited(done.paths), is_all_refused)


def _done_in(prompt: Prompt, slots: range, formats: list[Format]) -> _Done:
    """A reply's calls are settled once the next reply begins, and are then not read again."""
    items = prompt.items

    def settle(so_far: tuple[_Done, int], slot: int) -> tuple[_Done, int]:
        done, unsettled = so_far
        if items[slot].role != "assistant" or items[slot - 1].role == "assistant":
            return so_far
        return done.after(steps_in(items[unsettled:slot], formats)), slot

    key = ("done", slots.start, *formats)
    done, unsettled = prompt.fold(key, settle, (_Done((), {}), slots.start), slots)
    return done.after(steps_in(items[unsettled : slots.stop], formats))


def _last_edited(last_edits: dict[str, int]) -> list[str]:
    newest = set(sorted(last_edits, key=last_edits.__getitem__)[-MAX_FILES:])
    return [path for path in last_edits if path in newest]
