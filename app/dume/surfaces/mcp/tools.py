"""Each operation that declares a tool: how it is listed, and how a call reaches it."""

from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError

from dume.access.grant import Grant
from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.kinds.documents.freshness import working_in
from dume.ops.operation import Call, Tool
from dume.ops.problems import describe_problems
from dume.ops.table import OPERATIONS
from dume.projects.here import checkout_here, is_in_a_project, project_here, project_to_write_in
from dume.projects.layers import common_personal
from dume.runtime import Runtime
from dume.surfaces.mcp.arguments import fit_arguments
from dume.surfaces.mcp.schemas import Schema, compact

TOOLS = MappingProxyType({each.tool.name: (each, each.tool) for each in OPERATIONS if each.tool})

_TIERS = ("minimal", "default", "full")
_ANNOTATIONS = {
    "reads": {"readOnlyHint": True, "openWorldHint": False},
    "writes": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
    "destroys": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False},
}


@dataclass(frozen=True, slots=True)
class Caller:
    grant: Grant
    named_entity: str | None = None  # by a header or the URL, which outrank the arguments
    is_in_a_folder: bool = False  # its client started this process where it works


def describe_tools(tier: str) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": operation.description,
            "inputSchema": input_schema(name),
            "annotations": _ANNOTATIONS[operation.effect],
        }
        for name, (operation, tool) in sorted(TOOLS.items())
        if _is_listed(tool, tier)
    ]


def _is_listed(tool: Tool, tier: str) -> bool:
    return _TIERS.index(tool.tier) <= _TIERS.index(tier)


@cache
def input_schema(name: str) -> Schema:
    operation, tool = TOOLS[name]
    full = operation.input.model_json_schema()
    schema = compact(full, full.get("$defs", {}))
    # The server's instructions explain these once, for all tools.
    properties = schema["properties"] | {"entity_id": {"type": "string"}}
    if "global" in properties:
        properties["global"] = {"type": "boolean"}
    schema["properties"] = {tool.renamed.get(key, key): each for key, each in properties.items()}
    if "required" in schema:
        schema["required"] = [tool.renamed.get(key, key) for key in schema["required"]]
    return schema


def run_tool(runtime: Runtime, caller: Caller, name: str, given: dict[str, Any]) -> dict[str, Any]:
    if name not in TOOLS:
        raise NotFoundError(f"There is no tool {excerpt(name)}.", code="unknown_tool")
    operation, tool = TOOLS[name]
    if not _is_listed(tool, runtime.settings.mcp_tools):
        raise NotFoundError(
            f"The tool {name} is not offered here: it needs `mcp_tools` set to {tool.tier}.",
            code="unknown_tool",
        )
    arguments = _validate(name, given)
    runtime.store.catch_up()
    asked = arguments["entity_id"] if caller.named_entity is None else caller.named_entity
    project = None
    if asked is None and caller.is_in_a_folder and not caller.grant.only:
        saves_here = operation.effect != "reads" and not arguments["global"]
        find = project_to_write_in if saves_here else project_here
        project = find(runtime.records, caller.grant)  # a chat may just have made it
    entity = project or caller.grant.entity(asked, runtime.settings.default_entity_id)
    call = Call(runtime, caller.grant, entity, "mcp")
    if operation.effect != "reads" and (asked is not None or arguments["global"]):
        call = replace(call, leaves_project=_asks_to_leave_its_folder(call, caller))
    with working_in(checkout_here() if caller.is_in_a_folder else None):
        output = operation(call, arguments).model_dump(mode="json")
    if project and operation.effect != "reads":
        written = call.globally() if arguments["global"] else call
        output.setdefault("entity_id", written.entity.name)
    return output


def _asks_to_leave_its_folder(call: Call, caller: Caller) -> bool:
    """For the personal entity, by its name or from a repository that has no project yet."""
    if not caller.is_in_a_folder or caller.grant.only:
        return False
    with call.read() as snapshot:
        personal = common_personal(snapshot, call.runtime.settings)
    return personal.id == call.entity.id and is_in_a_project(call.runtime.records, call.grant)


def _validate(name: str, given: dict[str, Any]) -> dict[str, Any]:
    operation, tool = TOOLS[name]
    parameters = {shown: parameter for parameter, shown in tool.renamed.items()}
    fitted = fit_arguments(given, input_schema(name))
    try:
        named = {parameters.get(key, key): value for key, value in fitted.items()}
        return dict(operation.input.model_validate(named))
    except ValidationError as error:
        raise InvalidError(describe_problems(error.errors(), tool.renamed)) from None
