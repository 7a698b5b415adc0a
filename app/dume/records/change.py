"""A change: what someone asks to have written, as a value."""

from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Self, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from dume.core.values import Value
from dume.records.screen import Screen

if TYPE_CHECKING:
    from dume.records.edit import Edit


T_co = TypeVar("T_co", covariant=True)


class Request(NamedTuple):
    """A change as a person is shown it, to approve or reject."""

    kind: str
    action: str
    key: str  # or the id of the record that it would change
    value: Value | None


class Held(NamedTuple):
    """What to store of a change that has to wait."""

    change: "Change[object]"
    request: Request
    slot: bytes = b""  # a later proposal for the slot, or a write to it, replaces this one
    id: str = ""  # if the record that it would add has one already
    words: str = ""  # any text that it holds beyond the request's
    details: str = ""  # what else approving it would do


class Change(Struct, Generic[T_co], frozen=True, tag_field="change", omit_defaults=True):
    """`T_co` is what applying it returns.

    One that a model or a chat can make may be held, and so stored. It needs a `tag`, a `held`
    method and a place in its kind's `changes`, and its fields are part of the store's format.
    """

    frees_room: ClassVar[bool] = False  # so a storage limit never refuses it
    changes_records: ClassVar[bool] = True
    portable: ClassVar[bool] = False  # it means the same in another home, so exports take it

    def screened(self, screen: Screen) -> Self:
        """Within its limits and without secrets. It runs before the write, in the caller's thread.

        Override it if the change has text anywhere but in plain fields.
        """
        texts = {
            name: screen.text(name, value)
            for name, value in asdict(self).items()
            if isinstance(value, str)
        }
        return replace(self, **texts)

    def apply(self, edit: "Edit") -> T_co:
        """Short, free of I/O and safe to run again. If it raises, nothing of it is kept."""
        raise NotImplementedError

    def held(self, edit: "Edit") -> Held:
        """It is called once `apply` has been tried and taken back, so the change is sound."""
        raise NotImplementedError

    def for_export(self) -> Self:
        """For a `portable` one: without whatever belongs to this home."""
        return self
