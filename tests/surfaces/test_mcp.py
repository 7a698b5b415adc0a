"""MCP as clients meet it: lists, arguments, errors, entities and keys."""

import json
import subprocess
import sys

import pytest

from dume.surfaces.mcp.arguments import fit_arguments
from dume.surfaces.mcp.schemas import compact
from dume.surfaces.mcp.tools import TOOLS, describe_tools
from tests.support.cli import Cli
from tests.support.gateway import error_of
from tests.support.mcp import STDIO, over_http, over_stdio

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def agent(shared_gateway):
    with over_http(shared_gateway) as agent:
        yield agent


def test_the_default_list_is_under_3000_tokens(agent):
    tools = [
        tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        for tool in agent.tools().values()
    ]
    assert len(json.dumps(tools).encode()) / 4 < 3000
    assert all(tool["description"] for tool in tools)


def test_each_list_extends_the_one_before(agent):
    minimal, full = ({t["name"] for t in describe_tools(tier)} for tier in ("minimal", "full"))
    assert {"dume_read_state", "dume_commit_state"} <= minimal < set(agent.tools()) < full
    assert full == set(TOOLS)


def test_the_list_gives_effects_and_public_argument_names(agent):
    tools = agent.tools()
    assert tools["dume_read_state"].annotations.read_only_hint is True
    assert tools["dume_commit_state"].annotations.destructive_hint is True
    assert tools["dume_flush_scratchpad"].annotations.destructive_hint is False
    assert tools["dume_commit_state"].input_schema["required"] == ["opcode_name", "value"]
    assert all("entity_id" in tool.input_schema["properties"] for tool in tools.values())


@pytest.mark.capped
def test_schemas_hold_nothing_that_vertex_refuses():
    def check(schema):
        assert "const" not in schema
        assert "anyOf" not in schema or len(schema) == 1
        inner = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
        for each in filter(None, [*inner, schema.get("items")]):
            check(each)

    tools = {tool["name"]: tool["inputSchema"] for tool in describe_tools("full")}
    for schema in tools.values():
        check(schema)
    assert "The key's name" in str(tools["dume_commit_state"]["properties"]["opcode_name"])


@pytest.mark.capped
def test_what_n8n_adds_to_a_call_is_passed_over(agent, entity):
    added = {"toolCallId": "call_1", "sessionId": "s", "action": "sendMessage", "chatInput": "Hi"}
    fact = {"opcode_name": "db", "value": "pg", "entity_id": entity.name}
    agent.call("dume_commit_state", **fact, toolCallId="call_1")
    assert agent.state(entity_id=entity.name, tool="Dume", **added) == {"DB": "pg"}
    assert "'ttl'" in agent.refusal("dume_commit_state", **fact, **added, ttl=5)[1]
    assert "'action'" in agent.refusal("dume_commit_state", **fact, action="delete")[1]


def test_a_saved_fact_is_in_the_next_prompt(agent, entity, upstream):
    agent.call("dume_commit_state", opcode_name="db", value="postgres", entity_id=entity.name)
    entity.chat("Hello")
    assert "DB=postgres" in upstream.last.prompt
    assert entity.registers()["DB"]["origin"] == "mcp"


def test_arguments_of_a_neighbouring_type_are_taken(agent, entity):
    for key, value in {"a": {"é": [1]}, "b": "007", "c": True, "d": 1.5}.items():
        agent.call("dume_commit_state", opcode_name=key, value=value, entity_id=entity.name)
    assert entity.state() == {"A": '{"é": [1]}', "B": "007", "C": True, "D": 1.5}
    assert list(agent.state(entity_id=entity.name, limit="2", cursor=None)) == ["A", "B"]
    assert agent.call("dume_read_state", entity_id="")["entity_id"] == "default"
    assert agent.call("dume_read_state", entity_id=42)["entity_id"] == "42"


@pytest.mark.parametrize(
    ("kind", "given", "fitted"),
    [
        ("string", ["a.py", "b.py"], "a.py, b.py"),
        ("string", ["a, b"], '["a, b"]'),
        ("string", False, "false"),
        ("object", '{"a": 1}', {"a": 1}),
        ("object", '{"a": ', '{"a": '),
        ("array", '["a"]', ["a"]),
        ("array", "[1, 2]", ["1", "2"]),
        ("array", "a", ["a"]),
        ("array", "a, b", "a, b"),
        ("integer", 3.0, 3),
    ],
)
def test_fitting(kind, given, fitted):
    schema = {"type": kind} | ({"items": {"type": "string"}} if kind == "array" else {})
    result = fit_arguments({"x": given}, {"properties": {"x": schema}})["x"]
    assert (result, type(result)) == (fitted, type(fitted))


def test_compacting_keeps_a_property_called_title_and_ends_on_recursion():
    child = {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}], "default": None}
    properties = {"title": {"type": "string", "title": "Title"}, "child": child}
    node = {"type": "object", "title": "Node", "properties": properties}
    assert compact({"$ref": "#/$defs/Node"}, {"Node": node}) == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "child": {}},
    }


SET = {"opcode_name": "a", "value": 1}
REFUSALS = {
    "missing": ("dume_commit_state", {"value": 1}, "invalid_request", "`opcode_name`"),
    "null": ("dume_commit_state", SET | {"value": None}, "invalid_request", "`value`"),
    "misspelt": (
        "dume_commit_state",
        SET | {"entity": "x", "entity_id": None},
        "invalid_request",
        "`entity_id`",
    ),
    "made up": ("dume_commit_state", SET | {"expires": 60}, "invalid_request", "'expires'"),
    "near miss": ("dume_commit_state", SET | {"if_revison": 7}, "invalid_request", "`if_revision`"),
    "other name": ("dume_unset_state", {"opcode_name": "a"}, "invalid_request", "`key`"),
    "no safeguard": (
        "dume_unset_state",
        {"key": "a", "dry_run": True},
        "invalid_request",
        "dry_run",
    ),
    "bad key": ("dume_commit_state", SET | {"opcode_name": "a/b"}, "invalid_key", "a/b"),
    "everyone": ("dume_commit_state", SET | {"entity_id": "*"}, "invalid_entity", "*"),
    "two entities": ("dume_read_state", {"entity_id": ["a", "b"]}, "invalid_entity", "one name"),
    "stale": ("dume_commit_state", SET | {"if_revision": "7"}, "revision_mismatch", "revision"),
    "huge": ("dume_commit_state", SET | {"value": "x " * (3 << 20)}, "too_large", "at most"),
    "no number": ("dume_read_state", {"limit": True}, "invalid_request", "`limit`"),
    "no tool": ("dume_guess", {}, "unknown_tool", "dume_guess"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_failure_has_a_code_and_a_cause_and_changes_nothing(agent, entity, case):
    tool, arguments, code, cause = REFUSALS[case]
    found, message = agent.refusal(tool, **{"entity_id": entity.name} | arguments)
    assert found == code
    assert cause in message
    assert entity.history() == []


def test_a_header_outranks_the_path_which_outranks_the_argument(gateway):
    for headers, expected in [({}, "by path"), ({"X-Entity-ID": "by-header"}, "by-header")]:
        with over_http(gateway, "/e/by%20path/mcp", headers=headers, mode="legacy") as agent:
            assert agent.call("dume_read_state", entity_id="other")["entity_id"] == expected


def test_the_guard_stands_before_it(gateway):
    assert gateway.http.post("/mcp/", json=PING, headers=ACCEPT).json()["result"] == {}
    for foreign in ({"origin": "https://site.example"}, {"host": "site.example"}):
        error_of(gateway.http.post("/mcp", json=PING, headers=ACCEPT | foreign), 403)
    assert gateway.http.get("/mcp", headers=ACCEPT).status_code == 405
    broken = gateway.http.post(
        "/mcp", content="{", headers=ACCEPT | {"content-type": "application/json"}
    )
    assert (broken.status_code, broken.json()["error"]["code"]) == (400, -32700)


def test_keys_decide_tenant_entity_and_writing(new_gateway):
    gateway = new_gateway().start()

    def holder(*flags):
        key = Cli(gateway.home).ok("keys", "create", *flags).strip()
        return over_http(gateway, headers={"authorization": f"Bearer {key}"})

    bound = holder("--tenant", "acme", "--entity", "red")
    reader = holder("--tenant", "acme", "--read-only")
    stranger = holder("--tenant", "globex")
    error_of(gateway.http.post("/mcp", json=PING, headers=ACCEPT), 401)
    with bound as red, reader as acme, stranger as globex:
        red.call("dume_commit_state", **SET)
        for other in ("blue", "*"):
            assert red.refusal("dume_read_state", entity_id=other)[0] == "entity_forbidden"
        assert acme.refusal("dume_commit_state", **SET)[0] == "read_only"
        assert acme.state(entity_id="red") == {"A": 1}
        assert globex.state(entity_id="red") == {}
    flags = ("--tenant", "acme", "--entity", "red")
    with over_stdio(gateway.env, *flags, command=("-m", "dume", "mcp"), mode="legacy") as local:
        assert local.state() == {"A": 1}


def test_piped_requests_are_all_answered_with_only_protocol_and_no_web_stack(new_gateway):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "script", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {
            "id": 3,
            "method": "tools/call",
            "params": {"name": "dume_commit_state", "arguments": SET},
        },
    ]
    lines = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *STDIO],
        input="\n".join([*lines[:2], "not json", *lines[2:], ""]),
        env=new_gateway().env | {"DUME_MCP_TOOLS": "minimal"},
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    replies = {reply.get("id"): reply for reply in map(json.loads, done.stdout.splitlines())}
    assert replies[2]["result"]["tools"] == describe_tools("minimal")
    assert replies[3]["result"]["structuredContent"]["changed"] is True
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"mcp", "fastapi", "aiohttp"} == {"mcp"}


def test_the_gateway_starts_without_the_sdk():
    check = "import sys, dume.surfaces.server.main; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], timeout=60).returncode == 0


def test_bad_settings_stop_it_with_one_line_on_stderr(new_gateway):
    env = new_gateway().env | {"DUME_MCP_TOOLS": "most"}
    done = subprocess.run([sys.executable, *STDIO], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "mcp_tools" in done.stderr
