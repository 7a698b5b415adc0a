"""The life of an item in GitHub, Jira, ServiceNow and Sentry, as their payloads tell it."""

import json
from itertools import permutations

import pytest

from dume.kinds.cards.card import Card
from dume.kinds.cards.changes import FileCard
from dume.kinds.cards.report import read_report
from dume.kinds.cards.updating import filled_in, is_late, updated
from tests.portable.homes import Home
from tests.support.cli import Cli
from tests.support.gateway import error_of


def at(minute):
    return f"2026-03-14T09:{minute:02}:00Z"


def after(kind, *payloads):
    """The card that these payloads of one item leave."""
    card = None
    for report in (read_report(kind, each) for each in payloads):
        if card and is_late(card, report):
            card = filled_in(card, report)
        else:
            card = updated(card or Card(report.kind, report.id, {}), report)
    return card


def pull(action, minute, number=42, beside=None, **fields):
    request = {
        "number": number,
        "title": "Queue refunds",
        "body": None,
        "state": "open",
        "merged_at": None,
        "updated_at": None if minute is None else at(minute),
    }
    return {"action": action, "pull_request": request | fields, **(beside or {})}


MERGED = {"state": "closed", "merged_at": at(5)}
REMARKS = [
    ("submitted", {"review": {"state": "approved", "body": "Fine"}}),
    ("edited", {"comment": {"body": "Typo"}, "changes": {"body": {"from": "Mine"}}}),
    ("deleted", {"comment": {"id": 7}}),
    ("resolved", {"thread": {}}),
    ("labeled", {"label": {"name": "old"}}),
    ("locked", {}),
]


def test_a_pull_request_that_is_closed_unmerged_gives_up_its_registers(desk, entity):
    desk.ingest("pr", pull("opened", 0) | {"module": "billing"})
    active = entity.state()
    desk.ingest("pr", pull("closed", 1, number=41, state="closed"))
    assert (entity.state(), desk.context()) == (active, {"ADR-42"})
    reply = desk.ingest("pr", pull("closed", 2, state="closed"))
    assert (entity.state(), desk.context()) == ({}, set())
    assert reply["card"]["resolved"] and "given up" in reply["notes"][0]
    desk.ingest("pr", {"number": 42, "tradeoff": "Too slow"})
    assert entity.state() == {}
    desk.ingest("pr", pull("reopened", 3))
    assert entity.state() == active
    desk.ingest("pr", pull("closed", 5, **MERGED))
    assert (entity.state(), desk.context()) == (active, {"ADR-42"})


def test_closing_a_pull_request_spares_a_module_that_a_person_has_set_since(desk, entity):
    desk.ingest("pr", pull("opened", 0) | {"module": "billing"})
    entity.post("/api/mutate", json={"opcode": "CURRENT_MODULE", "value": "search"})
    desk.ingest("pr", pull("closed", 1, state="closed"))
    assert entity.state() == {"CURRENT_MODULE": "search"}


@pytest.mark.parametrize(
    ("payload", "status", "given_up"),
    [
        (pull("opened", 0, draft=True), "draft", False),
        (pull("closed", 0, state="closed", draft=True), "closed", True),
        (pull("closed", 0, state="closed", merged=False)["pull_request"], "closed", True),
        ({"action": "closed", "pull_request": {"number": 42, "merged": False}}, "closed", True),
        ({"action": "closed", "pull_request": {"number": 42, "merged": True}}, "merged", False),
        (pull("submitted", 0, beside={"review": {}}, **MERGED), "merged", False),
        ({"number": 42, "title": "x", "state": "closed", "pull_request": MERGED}, "merged", False),
        ({"issue": {"number": 42, "state": "closed", "pull_request": {}}}, "closed", True),
        ({"number": 42, "state": "MERGED"}, "MERGED", False),
        ({"number": 42, "status": "Rejected"}, "Rejected", True),
        ({"number": 42, "status": "Closed (merged)"}, "Closed (merged)", False),
        ({"number": 42, "status": "Done"}, "Done", False),
    ],
)
def test_which_decisions_are_given_up(payload, status, given_up):
    card = after("pr", payload)
    assert (card.id, card.fields["status"], card.resolved) == ("ADR-42", status, given_up)


def test_a_remark_neither_reopens_a_pull_request_nor_makes_it_the_latest(desk, entity):
    desk.ingest("pr", pull("closed", 5, number=1, **MERGED))
    desk.ingest("pr", pull("closed", 5, number=2, state="closed"))
    desk.ingest("pr", pull("opened", 5, number=3))
    desk.ingest("pr", pull("opened", 6))
    for action, beside in REMARKS:
        desk.ingest("pr", pull(action, 7, 1, beside, **MERGED))
        desk.ingest("pr", pull(action, 7, 2, beside))
        desk.ingest("pr", pull(action, 7, 3, beside))
        desk.ingest("pr", pull(action, 7, 4, beside, **MERGED))
    assert entity.state()["ACTIVE_ADR"] == "ADR-42"
    assert desk.context() == {"ADR-1", "ADR-3", "ADR-4", "ADR-42"}


@pytest.mark.parametrize(
    "event",
    [
        {"ref": "refs/heads/main", "commits": [{"id": "ab12", "message": "Fix"}]},
        {"id": 7, "state": "success", "description": "Built"},
        {"action": "deleted", "issue": {"number": 7, "title": "A bug"}},
    ],
)
def test_githubs_other_events_make_no_card(desk, event):
    response = desk.send("pr", event | {"repository": {"full_name": "a/b"}, "sender": {}})
    assert "not about a pull request" in error_of(response, 400)


def test_github_wipes_only_the_body_that_its_author_took_out():
    ours = {"number": 42, "summary": "Mine", "commits": ["ab12 Add a queue"]}
    for action, beside in [("synchronize", {}), *REMARKS]:
        fields = after("pr", ours, pull(action, 1, beside=beside, commits=3)).fields
        assert (fields["summary"], fields["commits"]) == ("Mine", "ab12 Add a queue")
    opened = pull("opened", 0, body="Theirs\r\nat first")
    emptied = pull("edited", 1, beside={"changes": {"body": {"from": "Theirs\r\nat first"}}})
    assert "summary" not in after("pr", opened, emptied).fields
    assert after("pr", opened, ours, emptied).fields["summary"] == "Mine"
    assert "summary" not in after("pr", ours, {"number": 42, "body": None}).fields


def status(name, category):
    return {"name": name, "statusCategory": {"key": category}}


def jira(event, minute, key="OPS-7", changes=None, **fields):
    blank = dict.fromkeys(("resolution", "description", "priority", "customfield_1"))
    sent = {
        "summary": "Checkout fails",
        "components": [],
        "status": status("Open", "new"),
        "updated": f"2026-03-14T10:{minute:02}:00.000+0100",
    }
    issue = {"key": key, "names": {"customfield_1": "Root cause"}, "fields": blank | sent | fields}
    changelog = {"changelog": {"items": changes}} if changes else {}
    return {"webhookEvent": f"jira:issue_{event}", "issue": issue, **changelog}


def jira_comment(event, minute, shown):
    """It has a few of the issue's fields, and is sent a moment after the change."""
    issue = {"key": "OPS-7", "fields": {"summary": "Checkout fails", "status": shown}}
    return {"webhookEvent": event, "timestamp": 1773478800_050 + minute * 60_000, "issue": issue}


OURS = {"workaround": "Restart", "root_cause": "Pool", "details": "EU", "module": "cart"}
DONE = {"status": status("Shipped", "done"), "resolution": {"self": "x", "name": "Won't Do"}}
SERVICENOW = {"sys_id": "c0" * 16, "number": "OPS-7", "state": "2", "severity": "3"} | (
    dict.fromkeys(("priority", "cause", "close_notes", "description", "cmdb_ci"), "")
)


@pytest.mark.parametrize(
    "update",
    [
        jira("updated", 1),
        jira("updated", 1)["issue"],
        jira("updated", 1, description={"type": "doc", "content": []}),
        jira("updated", 1, changes=[{"field": "resolution", "fromString": "Done"}]),
        jira("updated", 1, **DONE),
        jira("deleted", 1),
        SERVICENOW,
        {"result": [{name: {"display_value": v, "value": v} for name, v in SERVICENOW.items()}]},
        {"result": SERVICENOW | {"cmdb_ci": {"link": "https://now.example/ab", "value": "ab"}}},
        {"result": SERVICENOW | {"cmdb_ci": "ab" * 16}},
    ],
)
def test_a_trackers_blanks_leave_what_someone_else_supplied(update):
    supplied = OURS | {"severity": "SEV1"}
    assert after("incident", {"id": "OPS-7"} | supplied, update).fields.items() >= supplied.items()


@pytest.mark.parametrize("blank", [{"workaround": ""}, {"workaround": None}, {"resolution": None}])
def test_a_plain_payloads_blank_still_clears(blank):
    card = after("jira", {"key": "OPS-7"} | OURS, jira("updated", 1), {"key": "OPS-7"} | blank)
    assert "workaround" not in card.fields


def test_jira_clears_what_its_changelog_says_was_emptied():
    created = jira("created", 0, description="A guess", components=[{"name": "cart"}])
    emptied = [{"field": "description", "fromString": "A guess", "toString": None}]
    fields = after("jira", created, jira("updated", 1, changes=emptied)).fields
    assert ("details" in fields, fields["module"]) == (False, "cart")


def test_jiras_resolution_is_a_fact_of_its_own_until_the_issue_reopens():
    misfiled = {"key": "OPS-7", "workaround": "Won't Do"}
    closed = after("jira", misfiled, jira("updated", 1, **DONE))
    assert "- Resolution: Won't Do" in closed.markdown and "workaround" not in closed.fields
    reopened = after("jira", jira("updated", 1, **DONE), jira("updated", 2))
    assert not reopened.resolved and "Won't Do" not in reopened.markdown


@pytest.mark.parametrize(
    ("payload", "resolved"),
    [
        (jira("deleted", 0), True),
        ({"webhookEvent": "jira:issue_deleted", "issue": {"key": "OPS-7"}}, True),
        (jira("updated", 0, archiveddate=at(0)), True),
        (jira("updated", 0, status={"name": "Abgelehnt"}, resolution={"name": "Duplikat"}), True),
        (jira("updated", 0, resolution={"name": "Done"}), False),
        (jira_comment("comment_deleted", 0, status("Open", "new")), False),
        (SERVICENOW | {"state": "Geschlossen", "active": "false"}, True),
        (SERVICENOW | {"active": "true"}, False),
        ({"id": "OPS-7", "status": "Deleted"}, True),
    ],
)
def test_which_tickets_are_over(payload, resolved):
    card = after("incident", payload)
    assert (card.id, card.resolved) == ("OPS-7", resolved)


def test_a_deleted_issue_gives_up_its_registers_and_takes_none(desk, entity):
    desk.ingest("jira", jira("created", 0, priority={"name": "High"}))
    active = entity.state()
    desk.ingest("jira", jira("deleted", 0, key="OPS-8"))
    assert (entity.state(), desk.context()) == (active, {"OPS-7"})
    desk.ingest("jira", jira("deleted", 0))
    desk.ingest("jira", jira_comment("comment_deleted", 1, status("Open", "new")))
    assert "newer than this payload" in desk.ingest("jira", jira("updated", 0))["notes"][0]
    assert (entity.state(), desk.context()) == ({}, set())
    assert "Reported status: Deleted" in desk.get("/incident", incident_id="OPS-7").json()["text"]


def test_a_moved_issue_takes_its_card_along(desk, entity):
    desk.ingest("incident", {"id": "OPS-7"} | OURS)
    move = [{"field": "Key", "fromString": "OPS-7", "toString": "WEB-2"}]
    desk.ingest("jira", jira("updated", 2, key="WEB-2", changes=move))
    desk.ingest("jira", jira("updated", 1))
    state = entity.state()
    assert (state["ACTIVE_INCIDENT"], state["ROOT_CAUSE"]) == ("WEB-2", "Pool")
    assert desk.context() == {"WEB-2"}


def issue(action, minute=0, id="101", value="'sku'", **fields):
    sent = {
        "id": id,
        "shortId": f"SHOP-{id}",
        "culprit": "cart.total",
        "metadata": {"type": "KeyError", "value": value},
        "project": {"name": "Web Shop", "slug": "web-shop"},
        "status": "unresolved",
        "count": "5",
        "lastSeen": at(minute),
        "permalink": None,
    }
    return {"action": action, "data": {"issue": sent | fields}}


def event(minute, **fields):
    raised = {"values": [{"type": "KeyError", "value": "'sku'"}]}
    sent = {"event_id": "9f" * 16, "culprit": "cart.total", "exception": raised}
    return sent | {"timestamp": 1773478800.391 + minute * 60} | fields


def error_hook(minute, id="101", action="created"):
    resource = "error" if action == "created" else "event"
    return {"action": action, "data": {resource: event(minute, issue_id=id)}}


PLAIN = {"type": "KeyError", "culprit": "cart.total"}
FINGERPRINT = read_report("error", PLAIN).id
LINK = "https://errors.example/organizations/acme/issues/{}/"


def shapes_of(id):
    return [
        issue("created", id=id),
        issue("", id=id)["data"]["issue"],
        issue("assigned", id=id, culprit="cart.renamed"),
        {"action": "assigned", "data": {"issue": {"id": id}}},
        error_hook(1, id),
        error_hook(1, id, "triggered"),
        {"action": "created", "data": {"error": event(1, web_url=LINK.format(id) + "events/9f/")}},
        event(1, groupID=id),
        {"id": id, "project_slug": "web-shop", "event": event(1)},
    ]


def test_each_sentry_issue_has_one_card_whatever_shape_it_comes_in(desk):
    for first, second in zip(shapes_of("101"), shapes_of("202"), strict=True):
        assert desk.ingest("error", first)["card"]["id"] == FINGERPRINT
        assert desk.ingest("error", second)["card"]["id"] == f"{FINGERPRINT}-202"
    assert desk.ingest("error", PLAIN)["card"]["id"] == FINGERPRINT
    assert desk.get("/error", fingerprint="202").json()["id"] == f"{FINGERPRINT}-202"
    desk.ingest("error", issue("resolved", 2))
    assert desk.context() == {f"{FINGERPRINT}-202"}


@pytest.mark.parametrize(
    ("stored", "stranger"),
    [
        ({"url": LINK.format(101)}, {}),
        ({"url": "https://acme.sentry.example/issues/101", "culprit": "cart.older"}, {}),
        ({"message": "'sku' in cart 17"}, {"value": "'price' in cart 17"}),
        ({"project": "web-shop"}, {"project": {"name": "Till"}}),
    ],
)
def test_a_card_that_names_no_issue_goes_to_its_own_and_not_to_a_stranger(desk, stored, stranger):
    """The first release stored a Sentry issue just as this plain payload is stored."""
    old = desk.ingest("error", PLAIN | {"count": 3} | stored)["card"]["id"]
    other = desk.ingest("error", issue("created", id="202", count="70", **stranger))["card"]["id"]
    own = desk.ingest("error", issue("resolved", value="'sku' in cart 4"))["card"]
    assert (own["id"], own["occurrences"], own["resolved"]) == (old, 5, True)
    assert desk.context() == {other}


def test_a_new_issue_reopens_the_resolved_card_that_it_adopts():
    assert not after("error", PLAIN | {"status": "resolved"}, issue("created")).resolved


def test_a_held_payload_names_its_issues_card_and_goes_there(tmp_path):
    home = Home(tmp_path / "home")
    home.commit(FileCard(read_report("error", issue("created"))))
    second = FileCard(read_report("error", issue("created", id="202")))
    home.commit(second, "mcp", assistant_writes="propose")
    (held,) = home.json("proposals", "list")["proposals"]
    home.ok("proposals", "approve", held["id"])
    assert held["key"] == home.json("cards", "list")["cards"][0]["id"] == f"{FINGERPRINT}-202"


def test_an_export_keeps_each_card_with_its_issue(tmp_path):
    dume = Cli(tmp_path / "home")

    def ingest(payload, *options):
        text = json.dumps(payload)
        return dume.json("cards", "ingest", text, "--intake-type", "error", *options)["card"]

    ingest(issue("resolved", 5))
    dume.ok("export", tmp_path / "cards.jsonl")
    dume.ok("import", tmp_path / "cards.jsonl", "--entity", "copy")
    assert ingest(issue("created", id="202"), "--entity", "copy")["id"] == f"{FINGERPRINT}-202"
    assert ingest(error_hook(4), "--entity", "copy")["resolved"]


@pytest.mark.parametrize(
    "ending",
    [
        issue("resolved"),
        issue("ignored"),
        issue("archived", status="ignored", substatus="archived_forever"),
        issue("deleted"),
        issue("assigned", status="ignored"),
        issue("", status="pending_deletion")["data"]["issue"],
        issue("", status="pending_merge")["data"]["issue"],
    ],
)
def test_a_sentry_issue_that_is_put_away_gives_up_its_registers(desk, entity, ending):
    desk.ingest("error", issue("created"))
    desk.ingest("error", ending)
    assert (entity.state(), desk.context()) == ({}, set())
    assert after("error", ending).resolved


@pytest.mark.parametrize(
    ("ending", "then", "resolved", "count"),
    [
        ("resolved", error_hook(5), True, 5),
        ("resolved", error_hook(6), False, 6),
        ("resolved", issue("created", 5), True, 5),
        ("resolved", issue("unresolved", 5), False, 5),
        ("archived", error_hook(6), True, 6),
        ("archived", error_hook(6, action="triggered"), False, 6),
        ("archived", issue("unresolved", 6, count="900"), False, 900),
        ("archived", PLAIN, False, 6),
    ],
)
def test_what_brings_a_sentry_issue_back(ending, then, resolved, count):
    card = after("error", issue(ending, 5), then)
    assert (card.resolved, card.count) == (resolved, count)
    assert resolved or "archived" not in card.markdown


def alert(action, minute, rule="7"):
    fired = {"alert_rule": {"id": rule, "name": "Slow"}, "date_started": at(minute)}
    return {"action": action, "data": {"metric_alert": fired}}


def test_two_alert_rules_of_one_name_are_two_cards(desk):
    desk.ingest("error", alert("critical", 0))
    other = desk.ingest("error", alert("critical", 0, rule="8"))["card"]["id"]
    desk.ingest("error", alert("resolved", 0))
    assert desk.context() == {other}


def servicenow(minute, state):
    return SERVICENOW | {"state": state, "sys_updated_on": f"2026-03-14 09:{minute:02}:00"}


REVIEW = {"review": {}}
STORIES = {
    "closed": (
        "pr",
        [
            pull("opened", 0, body="Why"),
            pull("edited", 1, title="Queue all refunds"),
            pull("closed", 2, state="closed", title="Queue all refunds"),
            pull("labeled", 2, state="closed", title="Queue all refunds"),
        ],
    ),
    "reopened": (
        "pr",
        [
            pull("opened", 0),
            pull("closed", 1, state="closed"),
            pull("reopened", 2),
            pull("submitted", 3, beside=REVIEW),
        ],
    ),
    "merged in one second": (
        "pr",
        [pull("opened", 5), pull("synchronize", 5), pull("closed", 5, **MERGED)],
    ),
    "closed with no times": ("pr", [pull("opened", None), pull("closed", None, state="closed")]),
    "done with a comment": (
        "jira",
        [
            jira("created", 0, description="EU"),
            jira("updated", 1, status=status("Merged", "indeterminate")),
            jira("updated", 2, priority={"name": "Low"}, **DONE),
            jira_comment("comment_created", 2, DONE["status"]),
        ],
    ),
    "deleted": ("jira", [jira("created", 0), jira("updated", 1), jira("deleted", 1)]),
    "a record": ("servicenow", [servicenow(0, "1"), servicenow(1, "6"), servicenow(2, "2")]),
    "regressed": ("error", [issue("created"), issue("resolved", 1), issue("unresolved", 2)]),
    "archived": ("error", [error_hook(0), issue("created"), issue("archived", 1, count="9")]),
    "recovered": ("error", [alert("critical", 0), alert("resolved", 0)]),
    "fired again": ("error", [alert("critical", 0), alert("resolved", 0), alert("warning", 1)]),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_order_of_delivery_and_a_second_delivery_do_not_change_the_outcome(story):
    kind, payloads = STORIES[story]
    expected = after(kind, *payloads)
    for order in permutations(payloads):
        card = after(kind, *order, order[0])
        assert (card.resolved, card.fields) == (expected.resolved, expected.fields), order


def test_pull_requests_of_two_repositories_keep_their_own_cards(desk):
    def send(repository, *event, **fields):
        beside = {"repository": {"full_name": repository}}
        return desk.ingest("pr", pull(*event, beside=beside, **fields))["card"]["id"]

    assert send("ana/shop", "opened", 0) == "ADR-42"
    assert send("ana/blog", "opened", 1, title="Drafts") == "ADR-42-ana.blog"
    assert send("Ana/Blog", "closed", 2, state="closed") == "ADR-42-ana.blog"
    assert desk.context() == {"ADR-42"}
    assert send("ana/shop", "edited", 3) == "ADR-42"
