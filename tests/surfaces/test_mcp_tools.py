"""The SDK's client drives every tool over both transports. A new tool needs a line in CASES."""

import json
import uuid
from contextlib import closing

import pytest

from tests.support.gateway import Gateway
from tests.support.mcp import over_http, over_stdio

PULL = {"number": 7, "title": "Adopt LMDB", "module": "store"}
ERROR = {"error_class": "ZeroDivisionError", "failing_method": "dume.core.record.calculate_ratio"}
INCIDENT = {"incident_id": "INC-1", "title": "Outage", "root_cause": "A full disk"}
WORKFLOW = {"title": "Release", "trigger": "a tag", "move": "run the suite"}

# (tool, arguments, text that its reply holds), run in order on one entity.
CASES = [
    ("dume_commit_state", {"opcode_name": "db", "value": "postgres"}, '"opcode": 2001'),
    ("dume_commit_state", {"opcode_name": "region", "value": "eu"}, '"changed": true'),
    ("dume_unset_state", {"key": "region"}, '"human_value": "eu"'),
    ("dume_flush_scratchpad", {}, '"success": true'),
    ("dume_read_state", {}, '"total": 1'),
    ("dume_read_history", {"key": "region"}, '"count": 2'),
    ("dume_list_entities", {}, '"register_count": 1'),
    ("dume_declare_schema", {"name": "mood", "data_type": "enum", "enum_values": '["UP"]'}, "UP"),
    ("dume_load_pack", {"pack": "game_dev"}, '"opcode": 1500'),
    ("dume_list_schemas", {}, "MOOD"),
    ("dume_query", {"query": "postgres", "limit": "5"}, '"count": 1'),
    ("dume_ingest_enterprise", {"payload": json.dumps(PULL)}, "ACTIVE_ADR"),
    ("dume_ingest_enterprise", {"intake_type": "error", "payload": ERROR}, "ERR_24FB4C48"),
    ("dume_ingest_enterprise", {"intake_type": "incident", "payload": INCIDENT}, "ROOT_CAUSE"),
    ("dume_read_adr", {"adr_id": 7}, "Adopt LMDB"),
    ("dume_get_error_details", {"fingerprint": "ERR_24FB4C48"}, "calculate_ratio"),
    ("dume_get_incident_rca", {"incident_id": "INC-1"}, "A full disk"),
    ("dume_resolve_card", {"id": "INC-1"}, '"resolved": true'),
    ("dume_list_module_context", {"module": "store"}, "Adopt LMDB"),
    ("dume_list_cards", {"resolved": "true"}, "Outage"),
    ("cabinet_record_workflow", WORKFLOW, "WF-R1"),
    ("cabinet_amend_workflow", {"wf_id": "WF-R1", "move": "sign it"}, '"version": 2'),
    ("cabinet_list_workflows", {"search": "release"}, "sign it"),
    ("cabinet_mint_rule", {"title": "Tabs", "move": "Never use tabs"}, '"changed": true'),
    ("cabinet_refresh", {"summary": "Done", "next_move": "Ship", "files_touched": ["a"]}, "true"),
    ("cabinet_wake", {}, "Ship"),
    ("dume_ingest_directory", {"directory_path": __file__}, '"files_ingested": 1'),
    ("dume_code_context", {"query": "full_gateway", "budget": 200}, "def full_gateway("),
    ("dume_remember", {"content": "Tea at four", "occurred_at": "8 May 2023"}, "mem_"),
    ("dume_remember", {"content": "The kettle is blue", "key": "kettle"}, "mem_"),
    ("dume_remember", {"content": "The cup is red", "key": "cup", "tags": "china"}, "mem_"),
    ("dume_recall", {"query": "kettle"}, "The kettle is blue"),
    ("dume_update_memory", {"id": "cup", "content": "The cup is green"}, '"version": 2'),
    ("dume_pin_memory", {"id": "cup"}, '"pinned": true'),
    ("dume_link_memories", {"from_id": "kettle", "to_id": "cup", "label": "fills"}, "fills"),
    ("dume_walk_links", {"id": "kettle"}, "The cup is green"),
    ("dume_read_memory", {"id": "cup"}, "The cup is red"),
    ("dume_unlink_memories", {"from_id": "kettle", "to_id": "cup"}, "fills"),
    ("dume_list_memories", {"tags": "china"}, '"count": 1'),
    ("dume_profile", {}, '"china": 1'),
    ("dume_forget", {"keys": ["cup", "kettle"]}, '"forgotten": 2'),
]


@pytest.fixture(scope="module")
def full_gateway(shared_upstream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    env = {"DUME_MCP_TOOLS": "full", "DUME_INGEST_ROOTS": json.dumps([__file__])}
    with closing(Gateway(folder, shared_upstream.url, env=env)) as gateway:
        yield gateway.start()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_tool(full_gateway, transport, mode):
    entity = uuid.uuid4().hex
    connect, target = (
        (over_stdio, full_gateway.env) if transport == "stdio" else (over_http, full_gateway)
    )
    with connect(target, mode=mode) as agent:
        tools = agent.tools()
        assert set(tools) == {tool for tool, _, _ in CASES}
        for tool, arguments, expected in CASES:
            assert expected in json.dumps(agent.call(tool, entity_id=entity, **arguments)), tool
    assert full_gateway.entity(entity).state()["DB"] == "postgres"


@pytest.mark.parametrize(
    ("tool", "argument"),
    [
        ("dume_read_adr", "adr_id"),
        ("dume_get_error_details", "fingerprint"),
        ("dume_get_incident_rca", "incident_id"),
    ],
)
def test_an_unknown_id_is_named(full_gateway, tool, argument):
    with over_http(full_gateway) as agent:
        code, message = agent.refusal(tool, **{argument: "404"})
    assert code == "unknown_card"
    assert "404" in message


def test_a_star_searches_every_entity(full_gateway):
    word = uuid.uuid4().hex  # other tests ingest this very file
    for name in ("red", "blue"):
        full_gateway.entity(name).set(bird=word)
    with over_http(full_gateway) as agent:
        assert agent.call("dume_query", query=word, entity_id="*")["count"] == 2
        assert agent.call("dume_query", query=word, entity_id="red")["count"] == 1
