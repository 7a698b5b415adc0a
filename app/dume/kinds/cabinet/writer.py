"""Changes rules and workflows, and keeps their versions, the budget and the briefing."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core import tags
from dume.core.errors import ConflictError, InvalidError, TooLargeError
from dume.core.names import name_hash
from dume.core.rules import rule_sentence
from dume.kinds.cabinet.briefing import read_briefing, rule_key, rules_line, save_briefing
from dume.kinds.cabinet.ids import LETTERS, WorkflowId
from dume.kinds.cabinet.wording import one_line
from dume.kinds.cabinet.workflows import (
    NUMBER,
    Workflow,
    issue_id,
    list_versions,
    next_id,
    read_workflow,
    resolve_id,
    titled_move,
)
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.records.policy import MODEL_ORIGINS, Stake
from dume.store.spaces import Space

_BY_WORDING = b"\x02"  # after the entity's id, in the CABINET space
_MAX_REVISED = 32


class Saved(NamedTuple):
    workflow: Workflow
    changed: bool


class Image(Struct, frozen=True, omit_defaults=True):
    workflow: Workflow
    earlier: list[Workflow] = []  # oldest first; only in that of a removed one


class WorkflowWriter:
    def __init__(self, edit: Edit) -> None:
        self.edit = edit
        self.draft = edit.draft
        self.entity = edit.entity

    def record(self, new: Workflow) -> Saved:
        """Recording what is active already changes nothing, since clients resend."""
        if twin := self._twin(new):
            known = read_workflow(self.draft, self.entity, twin)
            if known.rule and self._is_models(known) and not self.edit.author.is_model:
                return self.revise(known, self._stamped(known), "restate")  # which makes it theirs
            return Saved(known, False)
        wf_id = next_id(self.draft, self.entity, LETTERS[new.category])
        saved = self._stamped(replace(new, id=str(wf_id), version=0))
        self.adopt(wf_id, saved, [], "add")
        if new.rule:
            self.edit.stakes.add(Stake.NEW_RULE)
        return Saved(saved, True)

    def amend(self, wf_id: str, title: str, trigger: str, move: str, reason: str) -> Saved:
        """An empty title, trigger or move stays as it was."""
        before = read_workflow(self.draft, self.entity, wf_id)
        if before.retired:
            raise ConflictError(
                f"{before.id} is retired. Record it again to bring it back.", code="retired"
            )
        after = replace(
            before,
            title=title or before.title,
            trigger=trigger or before.trigger,
            move=move or before.move,
        )
        if after == before:
            return Saved(before, False)
        return self.revise(before, self._stamped(replace(after, reason=reason)), "amend")

    def retire(self, wf_id: str, reason: str) -> Saved:
        before = read_workflow(self.draft, self.entity, wf_id)
        if before.retired:
            return Saved(before, False)
        after = self._stamped(replace(before, retired=True, reason=reason))
        return self.revise(before, after, "retire")

    def retire_stale(self, wf_id: str) -> Saved:
        found = read_workflow(self.draft, self.entity, wf_id)
        if found.rule and not found.retired:
            raise InvalidError(
                f"{found.id} is a rule, and rules do not go stale. Retire it with "
                "cabinet_amend_workflow or `dume rules retire`.",
                code="rule_is_permanent",
            )
        return self.retire(wf_id, "Reported stale in a handoff.")

    def revise(self, before: Workflow, after: Workflow, action: str) -> Saved:
        """`after` becomes the next version."""
        key = self._key(before)
        self._note_stake(before)
        self._put_version(key, before)
        self._unlist(before)
        after = replace(after, version=before.version + 1)
        self._put(key, after)
        self.edit.log(NUMBER, key, action, msgpack.encode(Image(before)))
        self.edit.settles(NUMBER, key)
        return Saved(after, True)

    def adopt(
        self, wf_id: WorkflowId, workflow: Workflow, earlier: Sequence[Workflow], action: str
    ) -> None:
        """One that is complete with its past. Its id must be free."""
        if wf_id >= next_id(self.draft, self.entity, wf_id.letter):
            issue_id(self.draft, self.entity, wf_id)
        for version in earlier:
            self._put_version(wf_id.key, version)
        self._put(wf_id.key, workflow)
        ensure_entity(self.draft, self.entity)
        self.edit.log(NUMBER, wf_id.key, action)

    def remove(self, workflow: Workflow, *, leave_entry: bool) -> bytes:
        """With its versions. Returns its image."""
        key = self._key(workflow)
        self._note_stake(workflow)
        earlier = list(list_versions(self.draft, self.entity, workflow.id))[:0:-1]
        self._unlist(workflow)
        for cell in self.draft.scan(Space.WORKFLOW_VERSION, self.entity.id + key):
            self.draft.delete(Space.WORKFLOW_VERSION, cell.key)
        self._put(key, _emptied(workflow))
        if not leave_entry:
            self.draft.delete(Space.WORKFLOW, self.entity.id + key)
        image = msgpack.encode(Image(workflow, earlier))
        self.edit.log(NUMBER, key, "remove", image)
        return image

    def put_back(self, image: Image) -> None:
        wf_id = resolve_id(self.draft, self.entity, image.workflow.id)
        self.adopt(wf_id, image.workflow, image.earlier, "add")

    def _stamped(self, workflow: Workflow) -> Workflow:
        origin = self.edit.author.origin
        now = int(self.draft.now)
        return replace(workflow, version=workflow.version + 1, origin=origin, timestamp=now)

    def _note_stake(self, workflow: Workflow) -> None:
        if workflow.rule:
            is_models = self._is_models(workflow)
            self.edit.stakes.add(Stake.MODELS_RULE if is_models else Stake.PERSONS_RULE)

    def _is_models(self, rule: Workflow) -> bool:
        """A rule is a person's once a person has written or approved any version of it."""
        versions = list_versions(self.draft, self.entity, rule.id)
        return all(each.origin in MODEL_ORIGINS for each in versions)

    def _put(self, key: bytes, workflow: Workflow) -> None:
        if not workflow.retired:
            if twin := self._twin(workflow):
                raise ConflictError(
                    f"{twin} says that already. Retire one of the two.", code="duplicate"
                )
            self.draft.put(Space.CABINET, self._wording_key(workflow), workflow.id.encode())
        self.draft.put(Space.WORKFLOW, self.entity.id + key, msgpack.encode(workflow))
        if workflow.rule:
            self._brief(workflow)

    def _put_version(self, key: bytes, version: Workflow) -> None:
        place = self.entity.id + key + version.version.to_bytes(4)
        self.draft.put(Space.WORKFLOW_VERSION, place, msgpack.encode(version))

    def _unlist(self, workflow: Workflow) -> None:
        if not workflow.retired:
            self.draft.delete(Space.CABINET, self._wording_key(workflow))

    def _brief(self, rule: Workflow) -> None:
        briefing = read_briefing(self.draft, self.entity)
        key = rule_key(rule.id)
        rules = dict(briefing.rules)
        if rule.retired:
            rules.pop(key, None)
        else:
            first_move = titled_move(self.draft, self.entity, rule)
            rules[key] = f"{key}: {rule_sentence(rule.title, rule.trigger, rule.move, first_move)}"
        if key in rules and key not in briefing.rules and key in briefing.revised:
            rules = dict(sorted(rules.items(), key=lambda pair: self._age(pair[0])))  # it is back
        self._check_budget(tags.tokens(rules_line(briefing.rules)), tags.tokens(rules_line(rules)))
        revised = briefing.revised
        if rule.version > 1:
            revised = (*(each for each in revised if each != key), key)[-_MAX_REVISED:]
        save_briefing(self.draft, self.entity, replace(briefing, rules=rules, revised=revised))

    def _first_version(self, wf_id: str) -> Workflow:
        return list(list_versions(self.draft, self.entity, wf_id))[-1]

    def _age(self, briefing_key: str) -> tuple[int, WorkflowId]:
        wf_id = resolve_id(self.draft, self.entity, briefing_key.split()[-1])
        return self._first_version(str(wf_id)).timestamp, wf_id

    def _check_budget(self, used: int, needed: int) -> None:
        budget = self.edit.settings.rules_budget
        # Shrinking is always allowed, or rules could not be brought under a lowered budget.
        if needed > max(used, budget):
            raise TooLargeError(
                f"The rules would take {needed:,} tokens, past their budget of {budget:,}. "
                "Shorten this one, retire another or raise DUME_RULES_BUDGET.",
                code="rules_budget_exceeded",
            )

    def _key(self, workflow: Workflow) -> bytes:
        return resolve_id(self.draft, self.entity, workflow.id).key

    def _twin(self, workflow: Workflow) -> str | None:
        """The id of the active one with the same words."""
        raw = self.draft.get(Space.CABINET, self._wording_key(workflow))
        return raw.decode() if raw else None

    def _wording_key(self, workflow: Workflow) -> bytes:
        words = "\n".join(map(one_line, (workflow.title, workflow.trigger, workflow.move)))
        return self.entity.id + _BY_WORDING + bytes([workflow.rule]) + name_hash(words)


def _emptied(workflow: Workflow) -> Workflow:
    texts = {"title": "", "trigger": "", "move": "", "why": "", "reason": "Forgotten."}
    return replace(workflow, retired=True, version=workflow.version + 1, **texts)
