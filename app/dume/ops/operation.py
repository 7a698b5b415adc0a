"""An operation is one typed function. Its signature and docstring serve every door.

One that only commits a change may yield it, and is sent the outcome. It then needs no thread.
"""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from dume.access.grant import Grant
from dume.core.errors import NotFoundError
from dume.core.names import Entity
from dume.kinds.conversations.audience import Audience, seen_by
from dume.kinds.conversations.model import Person
from dume.ops.near_misses import check_fields
from dume.projects.layers import Layers, global_target, layers_of
from dume.records.change import Change
from dume.records.commit import Outcome
from dume.records.policy import Author
from dume.runtime import Runtime
from dume.runtime.for_models import for_models
from dume.store.contract import Once, Snapshot
from dume.store.mirror import Mirror

T = TypeVar("T")
Effect = Literal["reads", "writes", "destroys"]  # the last replaces or removes what was there

Committing = Generator[Change[Any], Outcome[Any], T]

EntityName = Annotated[str | None, Field(description="Whose memory; else the default entity.")]
Global = Annotated[bool, Field(description="In a project: write to the personal memory instead.")]

USE_GLOBAL = "To reach the personal memory from a project, add `--global`, or `global: true`."

_MAY_BE_PERSONAL = ("unknown_key", "unknown_memory", "unknown_workflow")
_OF_EVERY_INPUT = ("entity_id", "global")


class Model(BaseModel):
    # Built on first use, so that a command pays only for its own.
    model_config = ConfigDict(defer_build=True)


class Input(Model):
    @model_validator(mode="before")
    @classmethod
    def _refuse_near_misses(cls, given: object) -> object:
        if isinstance(given, dict) and not given.keys() <= cls.__pydantic_fields__.keys():
            fields = cls.__pydantic_fields__.items()
            check_fields(given, {each.alias or name: each.default for name, each in fields})
        return given

    @model_validator(mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, given: object) -> object:
        """Validation would read true as 1, and so undo revision 1."""
        for name, value in given.items() if isinstance(given, dict) else ():
            if type(value) is bool and (known := cls.__pydantic_fields__.get(name)):
                types = _types_in(known.annotation)
                if bool not in types and (int in types or float in types):
                    raise ValueError(f"`{name}`: should be a number, not true or false")
        return given


def _types_in(annotation: object) -> list[object]:
    return [each for inner in get_args(annotation) for each in _types_in(inner)] or [annotation]


@dataclass(frozen=True, slots=True)
class Call:
    """Who runs an operation, through which door, and on which entity."""

    runtime: Runtime
    grant: Grant
    entity: Entity
    origin: str
    once: Once | None = None
    hears_private: bool = True  # false for a command whose output a hosted model may read
    leaves_project: bool = False  # see `globally`

    @property
    def person(self) -> Person:
        return Person(self.grant.holder)

    @property
    def audience(self) -> Audience:
        """Whose turns a search finds. Dume cannot tell which model has called a tool."""
        if self.origin == "cli":
            return Audience(hears_private=self.hears_private)
        return Audience(self.person.owner, hears_private=self.origin != "mcp")

    @property
    def viewers(self) -> Audience:
        """Whose turns it may list and forget. A key's holder answers for all of the key's users."""
        return Audience.of_key(self.grant.holder) if self.origin == "rest" else self.audience

    @contextmanager
    def read(self, audience: Audience | None = None) -> Iterator[Snapshot]:
        with self.runtime.store.read(self.grant.tenant) as whole:
            yield seen_by(audience or self.viewers, whole)

    def layers(self) -> Layers:
        with self.read() as snapshot:
            return layers_of(snapshot, self.entity, self.grant, self.runtime.settings)

    def note_use(self) -> None:
        """So that a server brings the entity's ingested folders up to date."""
        layers = self.layers()
        with self.read() as snapshot:
            for entity in layers.entities:
                self.runtime.usage.note(snapshot, self.grant.tenant, entity.id)

    def globally(self) -> "Call":
        """The same call on the caller's personal entity."""
        personal = global_target(self.layers(), self.grant, self.runtime.settings)
        leaves_project = self.leaves_project or personal.id != self.entity.id
        return replace(self, entity=personal, leaves_project=leaves_project)

    @property
    def assets(self) -> Mirror:
        return Mirror(self.runtime.settings.home, self.grant.tenant_name, self.entity)

    @property
    def author(self) -> Author:
        return Author.through(self.origin, self.grant, leaves_project=self.leaves_project)

    def commit(self, change: Change[T]) -> Outcome[T]:
        return self.runtime.records.commit(self.author, self.entity, change, once=self.once)


@dataclass(frozen=True)
class Tool:
    """How MCP offers an operation."""

    name: str
    tier: Literal["minimal", "default", "full"] = "default"  # the shortest list that has it
    renamed: Mapping[str, str] = field(default_factory=dict)  # parameter -> the tool's name for it


@dataclass(frozen=True)
class Operation:
    function: Callable[..., BaseModel | Committing[BaseModel]]
    effect: Effect
    route: str | None  # "METHOD /path"
    tool: Tool | None
    command: str | None  # "name" or "group name"; required parameters are its arguments

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @property
    def output(self) -> type[BaseModel]:
        returned = self.function.__annotations__["return"]
        return cast(type[BaseModel], get_args(returned)[-1] if self.only_commits else returned)

    @cached_property
    def only_commits(self) -> bool:
        return inspect.isgeneratorfunction(self.function)

    @cached_property
    def input(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in self.parameters
        }
        name = self.name.title().replace("_", "") + "Input"
        # Needed now, and FastAPI makes pydantic warn about an input that is built late.
        built = ConfigDict(defer_build=False)
        fields["entity_id"] = (EntityName, None)
        if self.effect != "reads":
            fields["global"] = (Global, False)
        return create_model(name, __base__=Input, __config__=built, **fields)

    def __call__(self, call: Call, arguments: Mapping[str, Any]) -> BaseModel:
        call.runtime.records.pending.wait()
        with self._pointing_to_personal(call, arguments):
            call, result = self._begin(call, arguments)
            if isinstance(result, Generator):
                return _answer_to(call.commit(next(result)), result)
            return result

    async def on_the_loop(self, call: Call, arguments: Mapping[str, Any]) -> BaseModel:
        """For one that `only_commits`, with no idempotency key, while no write is pending."""
        with self._pointing_to_personal(call, arguments):
            call, steps = self._begin(call, arguments)
            assert isinstance(steps, Generator)
            outcome = await call.runtime.records.committed(call.author, call.entity, next(steps))
            return _answer_to(outcome, steps)

    @contextmanager
    def _pointing_to_personal(self, call: Call, arguments: Mapping[str, Any]) -> Iterator[None]:
        """A project lists personal records among its own, but a write there does not find them."""
        try:
            yield
        except NotFoundError as error:
            is_local_write = self.effect != "reads" and not arguments.get("global")
            if is_local_write and error.code in _MAY_BE_PERSONAL and call.layers().personal:
                raise NotFoundError(f"{error.message} {USE_GLOBAL}", code=error.code) from None
            raise

    def _begin(
        self, call: Call, arguments: Mapping[str, Any]
    ) -> tuple[Call, BaseModel | Committing[BaseModel]]:
        if self.effect != "reads":
            call.grant.check_writable()
        if self.effect == "reads":
            call.note_use()
        if self._shows_a_model(call, arguments):
            call = replace(call, runtime=for_models(call.runtime))
        given = {name: value for name, value in arguments.items() if name not in _OF_EVERY_INPUT}
        if arguments.get("global"):
            call = call.globally()
        return call, self.function(call, **given)

    def _shows_a_model(self, call: Call, arguments: Mapping[str, Any]) -> bool:
        """Whether what it reads goes to a model. A write has to read records as they are."""
        if arguments.get("rerank"):  # by the judge
            return True
        only_reads = self.effect == "reads" or bool(arguments.get("query"))  # which is a preview
        return only_reads and call.origin == "mcp"


def _answer_to(outcome: Outcome[Any], steps: Committing[BaseModel]) -> BaseModel:
    try:
        steps.send(outcome)
    except StopIteration as end:
        return cast(BaseModel, end.value)
    raise AssertionError("An operation yielded a second change.")


def operation(
    effect: Effect,
    *,
    route: str | None = None,
    tool: Tool | None = None,
    command: str | None = None,
) -> Callable[[Callable[..., BaseModel | Committing[BaseModel]]], Operation]:
    return lambda function: Operation(function, effect, route, tool, command)
