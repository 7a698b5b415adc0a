"""Carries out a turn's directives within one write. One that fails spares the others."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dume.core.directives import Directive
from dume.core.errors import DumeError, InvalidError, StoreError
from dume.core.names import Entity
from dume.core.values import from_typed
from dume.gateway.outcomes import Outcome, rejected, subject_of
from dume.kinds.cabinet.ids import DEFAULT_CATEGORY
from dume.kinds.cabinet.wording import Screen
from dume.kinds.cabinet.workflows import ALWAYS, Workflow
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.kinds.memories.sayings import Sayings, remember_all
from dume.kinds.registers.block import start_epoch
from dume.kinds.registers.packs import Pack, find_pack, load_pack
from dume.kinds.registers.writer import RegisterWriter
from dume.settings import Settings
from dume.store.contract import Draft

Packs = Mapping[str, Pack | DumeError]


def read_packs(names: set[str], home: Path) -> Packs:
    """Done before the write, which may not touch files."""
    packs: dict[str, Pack | DumeError] = {}
    for name in names:
        try:
            packs[name] = find_pack(home, name)
        except DumeError as error:
            packs[name] = error
    return packs


def carry_out(
    directives: Sequence[Directive], packs: Packs, entity: Entity, settings: Settings, draft: Draft
) -> list[Outcome]:
    texts = [each.value for each in directives if each.verb == "remember" and not each.problem]
    said = remember_all(draft, entity, texts, held=_is_held(draft, settings))
    with RegisterWriter(draft, entity, settings.state_budget) as writer:
        due = _last_for_each_key(directives)
        return [_attempt(each, packs, said, writer, settings) for each in due]


def _is_held(draft: Draft, settings: Settings) -> bool:
    return draft.actor.origin == "assistant" and settings.assistant_writes == "propose"


def _last_for_each_key(directives: Sequence[Directive]) -> list[Directive]:
    """So that a resent message which changes its mind writes nothing the second time."""
    keyed = {
        subject_of(each) if subject_of(each) != each.verb and not each.problem else position: each
        for position, each in enumerate(directives)
    }
    return list(keyed.values())


def _attempt(
    directive: Directive, packs: Packs, said: Sayings, writer: RegisterWriter, settings: Settings
) -> Outcome:
    if directive.problem:
        return rejected(directive, directive.problem)
    try:
        remark = _apply(directive, packs, said, writer, settings)
    except StoreError:
        raise
    except DumeError as error:
        return rejected(directive, error.message)
    return Outcome(subject_of(directive), True, "; ".join(filter(None, (directive.note, remark))))


def _apply(
    directive: Directive, packs: Packs, said: Sayings, writer: RegisterWriter, settings: Settings
) -> str:
    """Returns a remark for the receipt."""
    match directive.verb:
        case "set" | "unset" if _is_held(writer.draft, settings):
            value = from_typed(directive.value) if directive.verb == "set" else None
            writer.propose(directive.key, value)
        case "set":
            if writer.set(directive.key, from_typed(directive.value)).redacted:
                return "a secret was redacted"
        case "unset":
            writer.unset(directive.key)
        case "remember":
            if isinstance(saved := said[directive.value], DumeError):
                raise saved
            if saved.redacted:
                return "a secret was redacted"
        case "rule":
            if _mint_rule(directive.value, writer, settings):
                return "a secret was redacted"
        case "bootstrap":
            if isinstance(pack := packs[directive.value], DumeError):
                raise pack
            load_pack(writer, pack)
        case "intake":  # the learner does the sweep, after this write
            if settings.assistant_writes == "off":
                raise InvalidError("No model may save facts while `assistant_writes` is off.")
        case "flush":
            start_epoch(writer.draft, writer.entity, settings.state_budget)
        case _:
            raise InvalidError(f"This version of Dume has no `{directive.verb}`.")
    return ""


def _mint_rule(text: str, writer: RegisterWriter, settings: Settings) -> list[str]:
    """Returns a note if a secret was taken out."""
    screen = Screen()
    rule = Workflow("", ALWAYS, screen.required("rule", text), DEFAULT_CATEGORY, rule=True)
    WorkflowWriter(writer.draft, writer.entity, settings.rules_budget).record(rule)
    return screen.notes
