"""The only place where users' data is written.

    redact -> apply -> policy -> journal -> after-commit hooks

The policy judges what a change did, not what it says that it will do. So the change is applied
first, and taken back within the same transaction if it is late, refused or to be held.
"""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast

from dume.core.errors import ConflictError, DumeError, InvalidError, StoreError
from dume.core.names import EVERY_ENTITY, Entity
from dume.records import lateness, policy, proposals, resending
from dume.records.change import Change
from dume.records.edit import Edit, Savepoint
from dume.records.journal import Step
from dume.records.kind import Kinds
from dume.records.lateness import LateError
from dume.records.pending import Pending
from dume.records.policy import Author
from dume.records.proposals import Proposal
from dume.records.resending import Sending
from dume.records.screen import Screen
from dume.settings import Settings
from dume.store.contract import Draft, Once, Receipt, Store

T = TypeVar("T")

Fate = Literal["committed", "held", "refused", "dropped"]


class AlreadyAppliedError(ConflictError):
    code = "already_applied"


class HeldError(DumeError):
    """The change is stored as a proposal, and so has no result yet. No door calls it a failure."""

    def __init__(self, message: str, proposal_id: str = "") -> None:
        super().__init__(message)
        self.proposal_id = proposal_id


class Ask(NamedTuple):
    """A change, with where in a chat it was asked for."""

    change: Change[Any]
    opens_message: bool = True
    mark: bytes = b""  # by which its conversation can later settle it
    doubt: str = ""  # why a model's change should wait
    sending: Sending | None = None


@dataclass(slots=True)
class Outcome(Generic[T]):
    screen: Screen
    fate: Fate = "committed"
    result: T = cast(Any, None)  # noqa: RUF009 - only a committed change has one
    error: DumeError | None = None
    proposal: Proposal | None = None
    notes: list[str] = field(default_factory=list)  # from the hooks


class Commit(NamedTuple):
    """What one revision did, for the hooks and for whoever asked."""

    author: Author
    entity: Entity
    outcomes: list[Outcome[Any]]
    steps: Sequence[Step | None]
    undid: bool
    forgot: bool
    erasing: bool
    wiped: bool


class Hook(NamedTuple):
    """Work outside the store that follows a commit. `run` may block, and returns notes."""

    is_due: Callable[[Commit], bool]
    run: Callable[[Commit], Sequence[str] | None]


class _Rehearsed(Exception):
    """Leaves a write, so that none of it is kept."""

    def __init__(self, commit: Commit) -> None:
        self.commit = commit


class Records:
    def __init__(
        self, store: Store, settings: Settings, kinds: Kinds, hooks: Sequence[Hook] = ()
    ) -> None:
        self.store = store
        self.settings = settings
        self.kinds = kinds
        self.pending = Pending()
        self._hooks = hooks

    def commit(
        self, author: Author, entity: Entity, change: Change[T], *, once: Once | None = None
    ) -> Outcome[T]:
        """Returns once the change is durable and the hooks have run. Raises any other fate."""
        written = self.submit(author, entity, [Ask(change)], once=once, strict=True)
        commit = _applied(written.result())
        return _outcome_of(commit, self.run_hooks(commit))

    async def committed(self, author: Author, entity: Entity, change: Change[T]) -> Outcome[T]:
        """As `commit`, for the event loop. The change must be small, as it is redacted there."""
        receipt = await asyncio.wrap_future(self.submit(author, entity, [Ask(change)], strict=True))
        commit = _applied(receipt)
        is_due = self.has_hooks_due(commit)
        return _outcome_of(
            commit, await asyncio.to_thread(self.run_hooks, commit) if is_due else []
        )

    def rehearse(self, author: Author, entity: Entity, change: Change[T]) -> T:
        """What the change would return if it were committed. Nothing is kept."""
        screen = Screen()
        clean = change.screened(screen)

        def decide(draft: Draft) -> None:
            edit = Edit(draft, entity, author, self.settings, self.kinds)
            edit.begin(screen)
            raise _Rehearsed(_commit_of(edit, [Outcome(screen, result=clean.apply(edit))]))

        self.check_may_write(author, entity)
        try:
            self.store.write(decide, by=author.grant.actor(author.origin)).result()
        except _Rehearsed as rehearsed:
            return cast(T, rehearsed.commit.outcomes[0].result)
        raise AssertionError("A rehearsal was committed.")

    def submit(
        self,
        author: Author,
        entity: Entity,
        asks: Sequence[Ask],
        *,
        once: Once | None = None,
        decided_at: int | None = None,
        strict: bool = False,
        is_patient: bool = False,
    ) -> Future[Receipt[Commit]]:
        """Queue changes as one revision. Call `run_hooks` with the result.

        A change that fails spares the others, unless `strict`. `decided_at` is the revision that
        the author saw, if time has passed since. A patient write outwaits a locked store.
        """
        self.check_may_write(author, entity, any(ask.change.changes_records for ask in asks))
        screened = [_screen(ask, strict) for ask in asks]
        decide = partial(self._decide, author, entity, screened, decided_at, strict)
        frees_room = all(ask.change.frees_room for ask in asks)
        actor = author.grant.actor(author.origin, erasing=frees_room, is_patient=is_patient)
        return self.store.write(decide, by=actor, once=once)

    def check_may_write(self, author: Author, entity: Entity, changes_records: bool = True) -> None:
        """For a caller that would first do much work in vain."""
        author.grant.check_writable()
        if entity.name == EVERY_ENTITY:
            raise InvalidError(
                "The entity * is for searching. Name one to write to.", code="invalid_entity"
            )
        if changes_records:
            policy.check_may_write(author, self.settings)

    def has_hooks_due(self, commit: Commit) -> bool:
        return any(hook.is_due(commit) for hook in self._hooks)

    def run_hooks(self, commit: Commit) -> list[str]:
        notes: list[str] = []
        for hook in self._hooks:
            if hook.is_due(commit):
                notes += hook.run(commit) or ()
        return notes

    def _decide(
        self,
        author: Author,
        entity: Entity,
        screened: list[tuple[Ask | DumeError, Screen]],
        decided_at: int | None,
        strict: bool,
        draft: Draft,
    ) -> Commit:
        edit = Edit(draft, entity, author, self.settings, self.kinds)
        outcomes: list[Outcome[Any]] = []
        for ask, screen in screened:
            start = edit.begin(screen)
            try:
                if isinstance(ask, DumeError):
                    raise ask
                outcome = _attempt(edit, ask, decided_at, start)
            except DumeError as error:
                if strict or isinstance(error, StoreError):
                    raise
                edit.roll_back(start)
                fate: Fate = "dropped" if isinstance(error, LateError) else "refused"
                outcome = Outcome(screen, fate, error=error)
            outcomes.append(outcome)
            edit.fates.append(outcome.fate)
        edit.write_journal()
        return _commit_of(edit, outcomes)


def _applied(receipt: Receipt[Commit]) -> Commit:
    if receipt.result is None:
        raise AlreadyAppliedError("A request with this Idempotency-Key was applied already.")
    return receipt.result


def _outcome_of(commit: Commit, notes: list[str]) -> Outcome[Any]:
    [outcome] = commit.outcomes
    outcome.notes = notes
    if proposal := outcome.proposal:
        command = ["dume", "proposals", "approve", proposal.id]
        if commit.author.leaves_project:
            command += ["--entity", commit.entity.name]
        raise HeldError(
            f"Nothing has changed yet: {proposal.reason}. Tell the user, who can run "
            f"`{shlex.join(command)}` or approve it in the inspector.",
            proposal.id,
        )
    return outcome


def _screen(ask: Ask, strict: bool) -> tuple[Ask | DumeError, Screen]:
    screen = Screen()
    try:
        return ask._replace(change=ask.change.screened(screen)), screen
    except DumeError as error:
        if strict:
            raise
        return error, screen


def _attempt(edit: Edit, ask: Ask, decided_at: int | None, start: Savepoint) -> Outcome[Any]:
    if decided_at is not None:
        lateness.check_entity_remains(edit, decided_at)
    result = ask.change.apply(edit)
    if ask.sending and resending.was_applied(edit.draft, edit.entity, ask.sending):
        resending.take_back_repeat(edit, start)
        return Outcome(edit.screen, "committed", result)
    if len(edit.steps) > start.steps:
        if decided_at is not None:
            lateness.check_subjects_unchanged(edit, decided_at)
        reason = policy.reason_to_hold(
            edit.author,
            edit.settings,
            edit.stakes,
            opens_message=ask.opens_message,
            doubt=ask.doubt,
        )
        if reason:
            about = [step.ref for step in edit.steps[start.steps :] if step]
            edit.roll_back(start)
            proposal = proposals.hold(edit, ask.change.held(edit), about, reason, mark=ask.mark)
            return Outcome(edit.screen, "held", proposal=proposal)
    proposals.drop_overtaken(edit, start)
    if ask.sending:
        resending.note_applied(edit, ask.sending)
    return Outcome(edit.screen, "committed", result)


def _commit_of(edit: Edit, outcomes: list[Outcome[Any]]) -> Commit:
    return Commit(
        edit.author,
        edit.entity,
        outcomes,
        edit.steps,
        bool(edit.undoes),
        edit.forgot,
        edit.erasing,
        edit.wiped,
    )
