"""Who may change what. Every rule about rights is here.

| voice     | set, unset, remember  | rules                          | forget     | a lock  |
|-----------|-----------------------|--------------------------------|------------|---------|
| person    | commits               | commits                        | for good   | passes  |
| typed     | commits               | held unless it opens a message | to the bin | refuses |
| doubtful  | held                  | held                           | refused    | refuses |
| assistant | by `assistant_writes` | never                          | never      | refuses |
| tool      | by `assistant_writes` | changing a person's is held    | to the bin | refuses |

An assistant's write is also held if the gateway doubts it, as it does after outside text.
A tool's is held if it leaves its project for the personal entity: nothing shows what it has read.
`upkeep` is Dume's own background work. It touches neither rules nor registers.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from dume.access.grant import Grant
from dume.core.errors import ConflictError, ForbiddenError
from dume.settings import Settings
from dume.store.contract import Tenant

Voice = Literal["person", "typed", "doubtful", "assistant", "tool", "upkeep"]

MODEL_ORIGINS = frozenset({"assistant", "extraction", "mcp"})
DOUBTFUL = "it stands deep in a long message, so it may have been pasted and not typed"

_VOICE_OF_ORIGIN: dict[str, Voice] = {
    "cli": "person",
    "rest": "person",
    "human": "typed",
    "doubtful": "doubtful",
    "assistant": "assistant",
    "extraction": "assistant",
    "mcp": "tool",
    "capture": "upkeep",
    "refresh": "upkeep",
}


@dataclass(frozen=True, slots=True)
class Author:
    """Who asks for a change. `origin` is the door or job, which each record keeps."""

    grant: Grant
    origin: str
    voice: Voice
    leaves_project: bool = False  # it works in one, and writes to the personal entity

    @classmethod
    def through(cls, origin: str, grant: Grant, *, leaves_project: bool = False) -> "Author":
        return cls(grant, origin, _VOICE_OF_ORIGIN[origin], leaves_project)

    @classmethod
    def upkeep(cls, job: str, tenant: Tenant) -> "Author":
        """A job knows a tenant by its id alone."""
        return cls(Grant(tenant, ""), job, "upkeep")

    @property
    def is_model(self) -> bool:
        return self.voice in ("assistant", "tool")


class Stake(Enum):
    """What a change turned out to touch that has rules of its own."""

    NEW_RULE = auto()
    MODELS_RULE = auto()
    PERSONS_RULE = auto()


def check_may_write(author: Author, settings: Settings) -> None:
    author.grant.check_writable()
    if author.is_model and settings.assistant_writes == "off":
        raise ForbiddenError(
            "No model may change memory while `assistant_writes` is off. Ask the user to do it.",
            code="assistant_writes_off",
        )


def check_unlocked(author: Author, key: str) -> None:
    """Call it before changing a register that is locked."""
    if author.voice in ("typed", "doubtful"):
        raise ConflictError(
            f"{key} is locked. Unlock it first, with `dume lock {key} --off`.", code="locked"
        )
    if author.voice != "person":
        raise ConflictError(f"{key} is locked: only a person can change it.", code="locked")


def forgets_for_good(author: Author) -> bool:
    """Otherwise it goes to the bin."""
    if author.voice == "assistant":
        raise ForbiddenError("A reply cannot have anything forgotten.")
    if author.voice == "doubtful":
        raise ForbiddenError(f"{DOUBTFUL}; put it first.")
    return author.voice == "person"


def check_may_erase(author: Author) -> None:
    if author.voice not in ("person", "upkeep"):
        raise ForbiddenError("Only a person can erase something for good.")


def may_undo(author: Author, voice: Voice) -> bool:
    """Unless a revision is named. Nobody who types `undo` means background work."""
    return voice != "upkeep" and (voice != "person" or author.voice == "person")


def only_proposes(author: Author, settings: Settings) -> bool:
    if author.voice == "tool" and author.leaves_project:
        return True
    return author.is_model and settings.assistant_writes == "propose"


def check_may_replace_proposal(author: Author, origin: str) -> None:
    """Or the user would approve a model's value, and take it for their own."""
    if author.is_model and origin not in MODEL_ORIGINS:
        raise ConflictError("the user's own change to it waits for approval. Settle that first.")


def reason_to_hold(
    author: Author, settings: Settings, stakes: set[Stake], *, opens_message: bool, doubt: str
) -> str:
    """Empty if the change may commit."""
    if stakes and author.voice == "assistant":
        raise ForbiddenError("A reply cannot add or change a rule.")
    if author.voice == "doubtful":
        return DOUBTFUL
    if only_proposes(author, settings):
        if author.leaves_project:
            return "a tool's change to what every project sees waits for approval"
        return "a model's changes wait for approval"
    if doubt:
        return doubt
    if author.voice == "tool" and Stake.PERSONS_RULE in stakes:
        return "it changes a rule that a person made"
    if author.voice == "typed" and Stake.NEW_RULE in stakes and not opens_message:
        return "a rule counts at once only at the start of a message"
    return ""
