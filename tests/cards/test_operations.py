"""Cards and their pointer registers, through a running gateway."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.gateway import error_of

DIVISION = {
    "exception": {"type": "ZeroDivisionError"},
    "culprit": "dume.core.record.calculate_ratio",
}
FINGERPRINT = "ERR_24FB4C48"
OUTAGE = {"key": "OPS-7", "severity": "SEV1", "rca": "Pool exhausted", "status": "Mitigated"}


def nested(depth):
    return '{"title":' + "[" * depth + "]" * depth + "}"


def test_a_pull_request_sets_its_pointers_in_the_commit_of_its_card(desk, entity):
    reply = desk.ingest("PR", {"pr_id": 42, "title": "Use queues", "module": "billing"})
    path = reply["asset_path"]
    assert entity.state() == {"CURRENT_MODULE": "billing", "ACTIVE_ADR": "ADR-42", "ADR_PATH": path}
    assert reply["committed_count"] == 3
    assert {each["revision"] for each in reply["registers"]} == {reply["card"]["revision"]}
    text = desk.get("/adr", adr_id="ADR-42").json()["text"]
    assert Path(path).read_text("utf-8") == text == "# ADR-42: Use queues\n\n- Module: billing\n"


def test_sending_the_same_again_writes_nothing(desk, entity):
    first = desk.ingest("jira", OUTAGE)
    assert desk.ingest("jira", json.dumps(OUTAGE)) == first
    assert len(entity.history()) == 5


def test_a_pointer_that_the_next_card_lacks_is_unset(desk, entity):
    desk.ingest("incident", OUTAGE)
    reply = desk.ingest("incident", {"id": "OPS-8", "title": "Slow search"})
    assert entity.state() == {"ACTIVE_INCIDENT": "OPS-8", "INCIDENT_PATH": reply["asset_path"]}
    assert reply["unset"] == ["SEVERITY", "ROOT_CAUSE", "WORKAROUND_STATUS"]


def test_an_update_keeps_what_it_omits_and_clears_what_it_empties(desk, entity):
    desk.ingest("incident", OUTAGE)
    desk.ingest("incident", {"key": "ops-7", "status": "Monitoring", "severity": None})
    state = entity.state()
    assert (state["ROOT_CAUSE"], state["WORKAROUND_STATUS"]) == ("Pool exhausted", "Monitoring")
    assert "SEVERITY" not in state


def test_repeats_add_to_the_count_even_at_once(desk, entity):
    desk.ingest("apm", DIVISION | {"count_24h": "1,200"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(desk.ingest, ["error"] * 8, [DIVISION] * 8))
    state = entity.state()
    assert (state["ERROR_FINGERPRINT"], state["ERROR_COUNT_24H"]) == (FINGERPRINT, 1208)
    assert "Count: 1208" in Path(state["ERROR_CARD_PATH"]).read_text("utf-8")


def test_a_sentry_issue_gives_a_total_and_can_resolve_its_error(desk, entity):
    issue = {
        "shortId": "API-3",
        "metadata": {"type": "ZeroDivisionError"},
        "culprit": DIVISION["culprit"],
        "count": "5",
    }
    desk.ingest("error", DIVISION | {"stack_trace": "record.py:9"})
    for action in ("created", "assigned"):
        desk.ingest("error", {"action": action, "data": {"issue": issue}})
    assert entity.state()["ERROR_COUNT_24H"] == 5
    desk.ingest("error", {"action": "resolved", "data": {"issue": issue}})
    card = desk.get("/error", fingerprint=FINGERPRINT).json()
    assert (card["resolved"], card["occurrences"], entity.state()) == (True, 5, {})
    assert "record.py:9" in card["text"]


def test_a_resolved_error_leaves_until_it_repeats(desk, entity):
    path = Path(desk.ingest("error", DIVISION)["asset_path"])
    desk.resolve("24fb4c48").raise_for_status()
    assert (desk.context(), entity.state()) == (set(), {})
    assert "State: resolved" in path.read_text("utf-8")
    desk.ingest("error", DIVISION)
    assert (desk.context(), entity.state()["ERROR_COUNT_24H"]) == ({FINGERPRINT}, 2)


def test_an_incident_that_arrives_resolved_takes_only_its_own_pointers(desk, entity):
    desk.ingest("incident", OUTAGE)
    active = entity.state()
    desk.ingest("incident", {"id": "OPS-1", "status": "Closed", "severity": "SEV3"})
    assert (entity.state(), desk.context()) == (active, {"OPS-7"})
    desk.ingest("incident", {"id": "OPS-7", "status": "Resolved"})
    assert (entity.state(), desk.context()) == ({}, set())
    assert "Pool exhausted" in desk.get("/incident", incident_id="OPS-7").json()["text"]


def test_a_locked_pointer_is_left_and_reported(desk, entity):
    desk.ingest("incident", OUTAGE)
    entity.post("/api/lock", json={"key": "ACTIVE_INCIDENT"}).raise_for_status()
    reply = desk.ingest("incident", {"id": "OPS-8", "severity": "SEV2"})
    assert reply["locked"] == ["ACTIVE_INCIDENT"]
    assert "locked" in reply["notes"][0]
    assert desk.resolve("OPS-7").json()["locked"] == ["ACTIVE_INCIDENT"]
    state = entity.state()
    assert (state["ACTIVE_INCIDENT"], state["SEVERITY"]) == ("OPS-7", "SEV2")


def test_ids_are_found_as_people_type_them(desk):
    desk.ingest("adr", {"id": "ADR-0042"})
    desk.ingest("incident", {"id": "INC0010042"})
    for typed in ("42", "ADR-42", "#42", "adr 42", " Adr_042 ", "PR #42"):
        assert desk.get("/adr", adr_id=typed).json()["id"] == "ADR-0042"
    for typed in ("inc0010042", "INC-10042", "#10042", "0010042"):
        assert desk.get("/incident", incident_id=typed).json()["id"] == "INC0010042"
    for typed in ("4", "420", "", "#"):
        assert desk.get("/adr", adr_id=typed).json()["error"]["code"] == "unknown_card"


def test_an_id_that_fits_two_cards_resolves_neither(desk):
    for key in ("OPS-7", "WEB-7"):
        desk.ingest("jira", {"key": key})
    assert "OPS-7 or incident WEB-7" in error_of(desk.resolve(7), 400)
    assert desk.context() == {"OPS-7", "WEB-7"}


def test_the_module_context_matches_whole_words(desk, other_desk):
    desk.ingest("pr", {"id": 1, "module": "app/Auth"})
    desk.ingest("pr", {"id": 2, "module": "oauth"})
    desk.ingest("error", {"fingerprint": "E1", "culprit": "shop.auth.login"})
    desk.ingest("incident", {"id": "I1", "component": "search"})
    desk.ingest("incident", {"id": "I2"})
    assert desk.context("auth") == {"ADR-1", "E1", "I2"}
    assert desk.context() == {"ADR-1", "ADR-2", "E1", "I1", "I2"}
    cut = desk.get("/context", limit=1).json()
    assert cut["omitted"] == cut["text"].count("and 1 older") == 2
    assert other_desk.context() == set()
    error_of(other_desk.get("/adr", adr_id=1), 404)


def test_cards_are_listed_in_pages_newest_first(desk):
    for number in range(5):
        desk.ingest("pr", {"number": number})
    desk.ingest("incident", {"id": "I1", "status": "done"})
    cursor = desk.get(kind="adr", limit=1).json()["next_cursor"]
    page = desk.get(kind="adr", limit=2, cursor=cursor).json()
    assert ([card["id"] for card in page["cards"]], page["total"]) == (["ADR-3", "ADR-2"], 5)
    assert [card["id"] for card in desk.get(resolved=True).json()["cards"]] == ["I1"]


def test_secrets_and_personal_data_reach_no_file(desk, gateway):
    private = ["not-a-real-one-731", "mira.k@example.org", "203.0.113.77", "4111 1111 1111 1111"]
    text = "DB_PASSWORD={} sent by {} from {} paying with {}".format(*private)
    for payload in ({"id": "I1", "title": text, "rca": text, "details": {"log": [text]}}, text):
        reply = desk.ingest("incident", payload)
        assert set(reply["redacted"]) == {"password", "email", "ip_address", "card_number"}
        assert "redacted" in reply["notes"][0]
    kept = gateway.stored_bytes() + gateway.logs.encode()
    assert [each for each in private if each.encode() in kept] == []


def test_no_id_leads_out_of_the_folder_or_onto_another_card(desk, gateway):
    ids = ("../../x", "..\\..\\x", "/x", "con", "x" * 200)
    paths = {Path(desk.ingest("incident", {"id": each})["asset_path"]) for each in ids}
    (folder,) = {path.resolve().parent for path in paths}
    assert folder.is_relative_to(gateway.home.resolve() / "assets")
    assert len(list(folder.iterdir())) == len(ids)


REFUSED = {
    "unknown type": ("slack", {"id": 1}, "invalid_intake_type"),
    "a list": ("pr", [{"id": 1}], "invalid_request"),
    "null": ("pr", None, "invalid_request"),
    "blank": ("error", " \n", "invalid_payload"),
    "no known field": (
        "pr",
        {"zen": "ping", "repository": {"full_name": "a/b"}},
        "invalid_payload",
    ),
    "cut JSON": ("pr", '{"id": 1, "title": "Use', "invalid_payload"),
    "object as title": ("pr", {"id": 1, "title": {"a": 1}}, "invalid_payload"),
    "word as count": ("error", DIVISION | {"count": "many"}, "invalid_payload"),
    "negative count": ("error", DIVISION | {"count": -1}, "invalid_payload"),
    "two records": ("servicenow", {"result": [{"number": "1"}] * 2}, "invalid_payload"),
    "address as id": ("incident", {"id": "mira@example.org"}, "invalid_payload"),
    "long id": ("incident", {"id": "x" * 201}, "invalid_payload"),
    "half a character": ("pr", '{"title": "\\ud800"}', "invalid_value"),
    "large text": ("pr", "x" * (2**21 + 1), "too_large"),
    "large object": ("pr", {"id": 1, "unread": "x" * 2**21}, "too_large"),
    "deep": ("pr", nested(65), "too_large"),
    "very deep": ("pr", nested(100_000), "too_large"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_payload_is_refused_by_code_and_changes_nothing(desk, entity, case):
    intake_type, payload, code = REFUSED[case]
    assert desk.send(intake_type, payload).json()["error"]["code"] == code
    assert (entity.state(), desk.get().json()["total"]) == ({}, 0)
