"""What GitHub, Jira and ServiceNow send, under the field names that Dume documents.

Jira's summary is the title, and its custom fields are read if the issue came with `expand=names`.
ServiceNow's priority is the severity, and its configuration item is the module.
"""

import re

from dume.kinds.cards.card import Delivery, Role
from dume.kinds.cards.payload import (
    Json,
    Source,
    as_line,
    as_moment,
    as_text,
    invalid,
    objects,
    only_record,
    present,
)
from dume.wire.dialect import nested

_GITHUB_KEYS = frozenset({"state", "merged", "merged_at", "draft", "html_url", "node_id"})
_GITHUB_REMARKS = frozenset({"comment", "review", "thread"})
# Any other action, such as a label or a lock, leaves the pull request itself as it was.
_GITHUB_ROLES: dict[str, Role] = {
    "": "state",
    "opened": "first",
    "edited": "state",
    "synchronize": "state",
    "converted_to_draft": "state",
    "ready_for_review": "state",
    "reopened": "state",
    "closed": "state",
    "merged": "state",
}
_STATE_AFTER = {"opened": "open", "reopened": "open", "closed": "closed", "merged": "merged"}

# Any other event, such as `comment_deleted`, is about something that the issue holds.
_JIRA_ROLES: dict[str, Role] = {
    "": "state",
    "jira:issue_created": "first",
    "jira:issue_updated": "state",
    "jira:issue_deleted": "state",
}

_SERVICENOW_STATES = {
    "1": "New",
    "2": "In Progress",
    "3": "On Hold",
    "6": "Resolved",
    "7": "Closed",
    "8": "Canceled",
}
_SERVICENOW_NAMES = {
    "number": "incident_id",
    "short_description": "title",
    "u_root_cause": "root_cause",
    "cause_notes": "root_cause",
    "cause": "root_cause",
    "close_notes": "resolution",
    "cmdb_ci": "component",
    "business_service": "component",
}
_SERVICENOW_KEYS = {"sys_id", "state", "incident_state", *_SERVICENOW_NAMES} - {"number"}
_SYS_ID = re.compile(r"[0-9a-f]{32}")


def pull_request(payload: Json) -> Source:
    request = _request_in(payload)
    is_webhook = request is not payload
    action = as_text(payload.get("action")) if is_webhook else ""
    repository = nested(request, "base", "repo") or nested(payload, "repository")
    found = present(
        author=request.get("author") or nested(request, "user", "login"),
        project=nested(repository, "full_name"),
        status=_request_status(request, action),
        url=request.get("html_url"),
        commits=_commits(request.get("commits")),
    )
    given = payload | request | found
    if not is_webhook and _GITHUB_KEYS.isdisjoint(request):
        return Source(given)
    role = _GITHUB_ROLES.get(action, "aside")
    if payload.keys() & _GITHUB_REMARKS:  # then `edited` and `deleted` speak of the remark
        role = "aside"
    old_body = as_text(nested(payload, "changes", "body", "from"))
    is_emptied = role == "state" and old_body and not request.get("body")
    delivery = Delivery(role, as_moment(request.get("updated_at")))
    return Source(given, delivery, withdrawn=(old_body,) if is_emptied else ())


def _request_in(payload: Json) -> Json:
    wrapped, issue = payload.get("pull_request"), payload.get("issue")
    # An issue that is a pull request has this key too, with little but links under it.
    if isinstance(wrapped, dict) and ("title" in wrapped or "title" not in payload):
        return wrapped
    if isinstance(issue, dict) and "pull_request" in issue:
        return issue
    is_event = "sender" in payload and payload.keys() & {"repository", "organization"}
    if is_event and not payload.keys() & {"title", "number", "pr_id"}:
        raise invalid("This GitHub event is not about a pull request.")
    return payload


def _request_status(request: Json, action: str) -> str:
    """Reviews and comments leave `merged` out, and have only `merged_at`."""
    merged_at = request.get("merged_at") or nested(request, "pull_request", "merged_at")
    if request.get("merged") is True or merged_at:
        return "merged"
    state = as_line(request.get("state"), "state") or _STATE_AFTER.get(action, "")
    if state == "open" and request.get("draft") is True:
        return "draft"
    return state


def _commits(commits: object) -> object:
    return [_commit(each) or each for each in commits] if isinstance(commits, list) else commits


def _commit(commit: object) -> str:
    sha = as_text(nested(commit, "sha") or nested(commit, "id"))[:12]
    message = as_text(nested(commit, "message") or nested(commit, "commit", "message"))
    return f"{sha} {message}".strip()


def ticket(payload: Json) -> Source:
    issue = payload.get("issue", payload)
    if isinstance(nested(issue, "fields"), dict):
        return _jira(issue, payload)
    if "webhookEvent" in payload and isinstance(payload.get("issue"), dict):
        return _jira(issue | {"fields": {}}, payload)
    if isinstance(payload.get("result"), dict | list):
        return _servicenow(only_record(payload["result"]))
    if payload.keys() & _SERVICENOW_KEYS and payload.keys() & {"sys_id", "number"}:
        return _servicenow(payload)
    if payload.keys() & {"short_description", "number"}:  # a person's use of its names
        return Source(_servicenow(payload).given)
    return Source(payload)


def _jira(issue: Json, webhook: Json) -> Source:
    fields = issue["fields"]
    # Jira's summary is the title and names no cause. Its resolution is a word such as "Won't Do".
    renames = {"summary": "title", "components": "component", "resolution": "jira_resolution"}
    given = {
        renames.get(name) or _jira_name(issue, name): value
        for name, value in present(**fields).items()
    }
    resolution = as_line(fields.get("resolution"), "resolution")
    category = nested(fields, "status", "statusCategory", "key")
    if webhook.get("webhookEvent") == "jira:issue_deleted":  # it still shows the last status
        given |= {"status": "Deleted", "workaround_status": None, "resolved": True}
    elif fields.get("archiveddate"):
        given |= {"status": "Archived", "workaround_status": None, "resolved": True}
    elif category:
        given["resolved"] = category == "done"
    elif resolution and resolution.lower() != "unresolved":
        given["resolved"] = True
    given |= present(incident_id=issue.get("key") or issue.get("id"))
    changes = objects(nested(webhook, "changelog", "items"))
    emptied = (as_text(each.get("fromString")) for each in changes if not each.get("toString"))
    return Source(
        given,
        _jira_delivery(fields, webhook, changes),
        facts=(("resolution", resolution),) if "resolution" in fields else (),
        withdrawn=tuple(filter(None, emptied)),
    )


def _jira_delivery(fields: Json, webhook: Json, changes: list[Json]) -> Delivery:
    event = as_text(webhook.get("webhookEvent"))
    role = _JIRA_ROLES.get(event, "aside")
    if "comment" in as_text(webhook.get("issue_event_type_name")) and not changes:
        role = "aside"  # Jira Server sends a comment as an update
    updated = as_moment(fields.get("updated"))
    sent = as_moment(webhook.get("timestamp"))
    if event == "jira:issue_deleted":
        return Delivery(role, max(updated, sent))
    old_keys = (as_text(each.get("fromString")) for each in changes if each.get("field") == "Key")
    # A comment is sent just after the change that it came with, and must not make that one late.
    dates_card = bool(updated) or role != "aside"
    return Delivery(role, updated or sent, dates_card, former_id=next(old_keys, ""))


def _jira_name(issue: Json, name: str) -> str:
    """A custom field's name is known only if the issue was fetched with `expand=names`."""
    label = nested(issue, "names", name) if name.startswith("customfield_") else None
    return re.sub(r"\W+", "_", as_text(label).lower()) if label else name


def _servicenow(record: Json) -> Source:
    shown = {name: _displayed(value) for name, value in record.items()}
    for theirs, ours in _SERVICENOW_NAMES.items():
        if theirs in shown and not shown.get(ours):
            is_bare_reference = ours == "component" and _SYS_ID.fullmatch(as_text(shown[theirs]))
            shown[ours] = None if is_bare_reference else shown[theirs]
    if "sys_id" in record or {"priority", "short_description"} <= record.keys():
        # Every record has a `severity` too, but the standard form leaves it at its default.
        shown["severity"] = shown.get("priority", shown.get("severity"))
    name = "state" if shown.get("state") else "incident_state"
    code, label = as_text(_stored(record.get(name))), as_text(shown.get(name))
    is_over = code in ("6", "7", "8") or _stored(record.get("active")) in ("false", False)
    given = shown | present(
        status=_SERVICENOW_STATES.get(label, label),
        resolved=is_over or None,  # the label may be in any language
    )
    # With display values alone, a time is in the reader's zone and cannot be compared.
    as_of = as_moment(_stored(record.get("sys_updated_on"))) if code.isdecimal() else 0
    return Source(given, Delivery("state", as_of))


def _displayed(value: object) -> object:
    """A reference without a display value holds only another record's sys_id."""
    if not isinstance(value, dict):
        return value
    return value.get("display_value") or (None if "link" in value else value.get("value"))


def _stored(value: object) -> object:
    return value.get("value") if isinstance(value, dict) else value
