"""Running a test's own code inside a commit."""

from collections.abc import Callable
from dataclasses import replace

from dume.access.grant import OPEN_GRANT
from dume.kinds import KINDS
from dume.kinds.registers.writer import RegisterWriter
from dume.records.change import Change
from dume.records.commit import Records
from dume.records.edit import Edit
from dume.records.policy import Author
from dume.records.screen import Screen
from dume.settings import Settings

PERSON = Author.through("rest", OPEN_GRANT)


class Doing(Change, frozen=True):
    work: Callable

    def apply(self, edit):
        return self.work(edit)


def with_registers(work):
    def change(edit):
        with RegisterWriter(edit) as writer:
            return work(writer)

    return Doing(change)


def author(origin, tenant=OPEN_GRANT.tenant):
    grant = replace(OPEN_GRANT, tenant=tenant)
    return (
        Author.upkeep(origin, tenant)
        if origin in ("judge", "dream")
        else Author.through(origin, grant)
    )


def records_of(store, **settings):
    """With no hooks, and so no need of a home."""
    return Records(store, Settings(**settings), KINDS)


def edit_of(draft, entity, **settings):
    """For a write that will be abandoned."""
    edit = Edit(draft, entity, PERSON, Settings.model_construct(**settings), KINDS)
    edit.begin(Screen())
    return edit
