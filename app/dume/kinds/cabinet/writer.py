"""The one way in for rules and workflows: it keeps versions, the budget and the briefing.

A method that raises has changed nothing, so a caller may go on with its next change.
"""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from dume.core import tags
from dume.core.errors import ConflictError, InvalidError, TooLargeError
from dume.core.names import Entity, name_hash
from dume.kinds.cabinet.briefing import read_briefing, rule_key, rules_line, save_briefing
from dume.kinds.cabinet.ids import LETTERS
from dume.kinds.cabinet.wording import one_line
from dume.kinds.cabinet.workflows import Workflow, issue_id, next_id, put_workflow, read_workflow
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft
from dume.store.spaces import Space

_BY_WORDING = b"\x02"  # after the entity's id, in the CABINET space
_MAX_REVISED = 32


class Saved(NamedTuple):
    workflow: Workflow
    changed: bool


@dataclass(frozen=True, slots=True)
class WorkflowWriter:
    draft: Draft
    entity: Entity
    rules_budget: int

    def record(self, new: Workflow) -> Saved:
        """Recording what is active already changes nothing, since clients resend."""
        if twin := self._twin(new):
            return Saved(read_workflow(self.draft, self.entity, twin), False)
        letter = LETTERS[new.category]
        saved = self._save(None, replace(new, id=str(next_id(self.draft, self.entity, letter))))
        save_entity(self.draft, self.entity, open_entity(self.draft, self.entity))
        return saved

    def amend(self, wf_id: str, trigger: str, move: str, reason: str) -> Saved:
        """An empty trigger or move stays as it was."""
        before = read_workflow(self.draft, self.entity, wf_id)
        if before.retired:
            raise ConflictError(
                f"{before.id} is retired. Record it again to bring it back.", code="retired"
            )
        after = replace(before, trigger=trigger or before.trigger, move=move or before.move)
        if after == before:
            return Saved(before, False)
        if (twin := self._twin(after)) not in (None, before.id):
            raise ConflictError(
                f"{twin} says that already. Retire {before.id} instead.", code="duplicate"
            )
        return self._save(before, replace(after, reason=reason))

    def retire(self, wf_id: str, reason: str) -> Saved:
        before = read_workflow(self.draft, self.entity, wf_id)
        if before.retired:
            return Saved(before, False)
        return self._save(before, replace(before, retired=True, reason=reason))

    def retire_stale(self, wf_id: str) -> Saved:
        if (found := read_workflow(self.draft, self.entity, wf_id)).rule and not found.retired:
            raise InvalidError(
                f"{found.id} is a rule, and rules do not go stale. Retire it with "
                "cabinet_amend_workflow or `dume rules retire`.",
                code="rule_is_permanent",
            )
        return self.retire(wf_id, "Reported stale in a handoff.")

    def _save(self, before: Workflow | None, after: Workflow) -> Saved:
        draft, origin = self.draft, self.draft.actor.origin
        after = replace(after, version=after.version + 1, origin=origin, timestamp=int(draft.now))
        if after.rule:
            self._brief(after)  # first, because it may refuse
        if before:
            draft.delete(Space.CABINET, self._wording_key(before))
        else:
            issue_id(draft, self.entity, LETTERS[after.category])
        if not after.retired:
            draft.put(Space.CABINET, self._wording_key(after), after.id.encode())
        put_workflow(draft, self.entity, after)
        return Saved(after, True)

    def _brief(self, rule: Workflow) -> None:
        briefing, key = read_briefing(self.draft, self.entity), rule_key(rule.id)
        rules, revised = {**briefing.rules, key: f"{key}: {rule.sentence}"}, briefing.revised
        if rule.retired:
            del rules[key]
        self._check_budget(tags.tokens(rules_line(briefing.rules)), tags.tokens(rules_line(rules)))
        if rule.version > 1:
            revised = (*(each for each in revised if each != key), key)[-_MAX_REVISED:]
        save_briefing(self.draft, self.entity, replace(briefing, rules=rules, revised=revised))

    def _check_budget(self, used: int, needed: int) -> None:
        # Shrinking is always allowed, or rules could not be brought under a lowered budget.
        if needed > max(used, self.rules_budget):
            raise TooLargeError(
                f"The rules would take {needed:,} tokens, past their budget of "
                f"{self.rules_budget:,}. Shorten this one, retire another or raise "
                "DUME_RULES_BUDGET.",
                code="rules_budget_exceeded",
            )

    def _twin(self, workflow: Workflow) -> str | None:
        """The id of the active one with the same words."""
        raw = self.draft.get(Space.CABINET, self._wording_key(workflow))
        return raw.decode() if raw else None

    def _wording_key(self, workflow: Workflow) -> bytes:
        words = "\n".join(map(one_line, (workflow.title, workflow.trigger, workflow.move)))
        return self.entity.id + _BY_WORDING + bytes([workflow.rule]) + name_hash(words)
