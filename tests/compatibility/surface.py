"""Everything that a program may rely on, read from the code that serves it."""

import inspect
import json
import re
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter
from typer.main import get_command

from dume.core import errors
from dume.core.builtins import BUILT_INS
from dume.gateway.routes import find_route
from dume.intake.directory_reducer import DirectoryReducer
from dume.ops.table import OPERATIONS
from dume.runtime import Runtime
from dume.settings import Settings
from dume.surfaces.cli.main import create_app
from dume.surfaces.http.rest import create_rest
from dume.surfaces.mcp.tools import TOOLS
from dume.surfaces.reference.errors import ERRORS, ON_THE_COMMAND_LINE
from dume.surfaces.reference.headers import HEADERS
from tests.compatibility.record import CEILINGS, FLOORS
from tests.support.cli import Cli

# The gateway matches by pattern, so it is asked about each.
_UPSTREAM_ROUTES = {
    "GET": "models models/ID responses/ID responses/ID/input_items",
    "DELETE": "responses/ID",
    "POST": "chat/completions responses responses/input_tokens responses/compact "
    "responses/ID/cancel messages messages/count_tokens embeddings completions moderations rerank "
    "audio/speech audio/transcriptions audio/translations images/generations images/edits "
    "images/variations",
}
_TIERS = ("minimal", "default", "full")
_RAISED = ("DumeError", "InvalidError", "ForbiddenError", "NotFoundError", "TooLargeError")


def describe():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with Runtime(Settings.model_construct(home=home)) as runtime:
            app = create_rest(runtime)
        parts = (_routes(app), _gateway(), _tools(), _settings(), _lists(), _packs(home), _python())
        commands = _commands("command dume", get_command(create_app()))
        return {name: traits for part in (*parts, commands) for name, traits in part}


def _routes(app):
    for route in app.routes:
        for method in getattr(route, "methods", None) or ["WEBSOCKET"]:
            yield f"route {method} {route.path.replace(':path', '')}", set()
    document = app.openapi()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            yield from _route(f"route {method.upper()} {path}", route, document["components"])


def _route(name, route, components):
    known = components["schemas"]
    yield name, set()
    for each in route.get("parameters", ()):
        traits = {f"in {each['in']}", *(["required"] if each.get("required") else [])}
        yield from _field(f"{name} > takes {each['name']}", each["schema"], known, traits)
    for content in route.get("requestBody", {}).get("content", {}).values():
        yield from _members(f"{name} > takes ", content["schema"], known)
    for content in route["responses"]["200"].get("content", {}).values():
        yield from _members(f"{name} > gives ", content.get("schema", {}), known)


def _gateway():
    for method, paths in _UPSTREAM_ROUTES.items():
        for path in paths.split():
            if route := find_route(method, f"/v1/{path}"):
                yield f"route {method} /v1/{path}", {"memory" if route.memory else "passed on"}


def _tools():
    for name, (operation, tool) in TOOLS.items():
        yield f"tool {name}", {f"list {tier}" for tier in _TIERS[_TIERS.index(tool.tier) :]}
        schema = operation.input.model_json_schema()
        for key, each in schema["properties"].items():
            traits = {"required"} if key in schema.get("required", ()) else set()
            shown = f"tool {name} > takes {tool.renamed.get(key, key)}"
            yield from _field(shown, each, schema.get("$defs", {}), traits)
        yield from _reply(f"tool {name}", operation)


def _reply(name, operation):
    """That of a route is recorded once, under the route."""
    if operation.route:
        yield f"{name} > gives as {operation.route}", set()
    else:
        schema = operation.output.model_json_schema(mode="serialization")
        yield from _members(f"{name} > gives ", schema, schema.get("$defs", {}))


def _commands(name, command):
    yield name, set()
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        traits = _option_traits(each)
        if each in arguments:
            yield f"{name} > takes argument {arguments.index(each) + 1}", traits
        else:
            flags = (*each.opts, *each.secondary_opts)
            yield from ((f"{name} > takes {flag}", traits) for flag in flags)
    for operation in OPERATIONS:
        if name == f"command dume {operation.command}":
            yield from _reply(name, operation)
    for word, member in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", member)


def _option_traits(option):
    traits = _types_of(option.type_descriptor.annotation)
    traits |= {"required"} if option.required else set()
    traits |= {"repeatable"} if option.multiple or option.nargs == -1 else set()
    return traits | (set() if option.default is None else {f"default {_shown(option.default)}"})


def _settings():
    schema = Settings.model_json_schema(by_alias=False)
    yield "settings", set()
    for key, field in Settings.model_fields.items():
        variables = getattr(field.validation_alias, "choices", [f"dume_{key}"])
        traits = {f"variable {each.upper()}" for each in variables}
        traits |= {"required"} if field.is_required() else set()
        own = schema["properties"][key]
        own |= {"default": field.default.as_posix()} if isinstance(field.default, Path) else {}
        yield from _field(f"settings > {key}", own, schema["$defs"], traits)


def _lists():
    for status, codes in ERRORS.items():
        yield from ((f"error {code}", {f"status {status}"}) for code in codes)
    yield from ((f"error {code}", set()) for code in ON_THE_COMMAND_LINE)
    for name, way, _ in HEADERS:
        yield f"header {name.lower()}", {"request", "response"} if way == "both" else {way}
    for each in BUILT_INS:
        values = {f"value {number}={word}" for number, word in (each.enum_values or {}).items()}
        yield f"register {each.name}", {f"opcode {each.opcode}", f"type {each.data_type}", *values}


def _packs(home):
    dume = Cli(home)
    for pack in [each["name"] for each in dume.json("schema", "packs")["packs"]]:
        for each in dume.json("schema", "load", pack, "--entity", pack)["opcodes"]:
            traits = {f"opcode {each['opcode']}", f"type {each['data_type']}"}
            yield f"pack {pack} {each['name']}", traits


def _python():
    for module in ("dume.__main__", "dume.mcp_server"):
        if find_spec(module):
            yield f"python -m {module.removesuffix('.__main__')}", set()
    for name in _RAISED:
        with suppress(AttributeError):
            kind = getattr(errors, name)
            traits = {f"is {each.__name__}" for each in kind.__mro__[1:-2]}
            traits |= {f"has {each}" for each in ("code", "message") if hasattr(kind(""), each)}
            yield f"python dume.core.errors.{name}", traits
    for key, method in inspect.getmembers(DirectoryReducer, inspect.isroutine):
        if not key.startswith("_"):
            name = f"python dume.intake.directory_reducer.DirectoryReducer.{key}"
            yield name, {type(inspect.getattr_static(DirectoryReducer, key)).__name__}
            yield from _signature(name, inspect.signature(method))


def _signature(name, signature):
    for place, each in enumerate(signature.parameters.values(), 1):
        traits = {"required" if each.default is each.empty else f"default {_shown(each.default)}"}
        traits |= set() if each.kind is each.KEYWORD_ONLY else {f"position {place}"}
        traits |= set() if each.kind is each.POSITIONAL_ONLY else {"by name"}
        yield f"{name} > takes {each.name}", traits | _types_of(each.annotation)
    schema = TypeAdapter(signature.return_annotation).json_schema(mode="serialization")
    yield from _members(f"{name} > gives ", schema, schema.get("$defs", {}))


def _types_of(annotation):
    """Without module names, which differ between versions of Python."""
    written = re.sub(r"\w+\.", "", inspect.formatannotation(annotation))
    return {f"type {each}" for each in written.split(" | ")}


def _field(name, schema, known, traits):
    is_reply = " > gives " in name
    arms = list(_arms(schema, known))
    own = {trait for where, arm in arms for trait in _traits(arm, where, is_reply)}
    if not is_reply and schema.get("default") is not None:
        own.add(f"default {_shown(schema['default'])}")
    yield name, traits | own
    for _, arm in arms:
        yield from _members(f"{name} > ", arm, known)


def _members(prefix, schema, known):
    schema = _resolved(schema, known)
    for key, each in schema.get("properties", {}).items():
        is_required = key in schema.get("required", ()) and " > gives " not in prefix
        yield from _field(prefix + key, each, known, {"required"} if is_required else set())


def _arms(schema, known, where=""):
    """Each alternative of a schema, and of what its lists and maps hold."""
    schema = _resolved(schema, known)
    yield where, schema
    for arm in schema.get("anyOf", ()):
        yield from _arms(arm, known, where)
    for place, inner in enumerate(schema.get("prefixItems", ()), 1):
        yield from _arms(inner, known, f"{where} at {place}")
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _arms(inner, known, f"{where} inside")


def _traits(arm, where, is_reply):
    if "type" in arm:
        yield f"type {arm['type']}{where}"
    values = arm.get("enum", [arm["const"]] if "const" in arm else [])
    yield from (f"value {_shown(each)}" for each in values)
    if not is_reply:
        yield from ["listed values only"] if values else []
        kinds = [kind for kind in (*FLOORS, *CEILINGS, "pattern") if kind in arm]
        yield from (f"{kind} {arm[kind]}{where}" for kind in kinds)


def _resolved(schema, known):
    return known[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _shown(value):
    return json.dumps(value, default=str)
