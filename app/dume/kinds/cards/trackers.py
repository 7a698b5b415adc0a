"""What GitHub, Jira and ServiceNow send, under the field names that Dume documents."""

import re

from dume.kinds.cards.payload import Json, as_text, dig, only_record, present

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


def pull_request(payload: Json) -> Json:
    wrapped = payload.get("pull_request")
    # An issue that is a pull request has this key too, with nothing but links under it.
    request = wrapped if isinstance(wrapped, dict) and "title" in wrapped else payload
    repository = dig(request, "base", "repo") or dig(payload, "repository")
    merged = request.get("merged") is True or request.get("merged_at")
    found = present(
        author=request.get("author") or dig(request, "user", "login"),
        project=dig(repository, "full_name"),
        status="merged" if merged else request.get("state"),
        url=request.get("html_url"),
        commits=_commits(request.get("commits")),
    )
    return payload | request | found


def _commits(commits: object) -> object:
    return [_commit(each) or each for each in commits] if isinstance(commits, list) else commits


def _commit(commit: object) -> str:
    sha = as_text(dig(commit, "sha") or dig(commit, "id"))[:12]
    message = as_text(dig(commit, "message") or dig(commit, "commit", "message"))
    return f"{sha} {message}".strip()


def ticket(payload: Json) -> Json:
    issue = payload.get("issue", payload)
    if isinstance(dig(issue, "fields"), dict):
        return _jira(issue)
    if isinstance(payload.get("result"), dict | list):
        return _servicenow(only_record(payload["result"]))
    if payload.keys() & {"sys_id", "short_description", "number"}:
        return _servicenow(payload)
    return payload


def _jira(issue: Json) -> Json:
    fields = {_jira_name(issue, name): value for name, value in issue["fields"].items()}
    # In Jira the summary is the title, and says nothing of the cause.
    renames = {"summary": "title", "components": "component"}
    category = dig(fields, "status", "statusCategory", "key")
    return {renames.get(name, name): value for name, value in fields.items()} | present(
        incident_id=issue.get("key") or issue.get("id"),
        resolved=category == "done" if category else None,
    )


def _jira_name(issue: Json, name: str) -> str:
    """A custom field's name is known only if the issue was fetched with `expand=names`."""
    label = dig(issue, "names", name) if name.startswith("customfield_") else None
    return re.sub(r"\W+", "_", as_text(label).lower()) if label else name


def _servicenow(record: Json) -> Json:
    shown = {name: _displayed(value) for name, value in record.items()}
    for theirs, ours in _SERVICENOW_NAMES.items():
        if theirs in shown and not shown.get(ours):
            shown[ours] = shown[theirs]
    name = "state" if shown.get("state") else "incident_state"
    code, label = as_text(dig(record, name, "value")), as_text(shown.get(name))
    return shown | present(
        # Every record has a `severity` too, but the standard form leaves it at its default.
        severity=shown.get("priority") if "sys_id" in record else None,
        status=_SERVICENOW_STATES.get(label, label),
        resolved=code in ("6", "7", "8") or None,  # the label may be in any language
    )


def _displayed(value: object) -> object:
    """A reference without a display value holds only another record's sys_id."""
    if not isinstance(value, dict):
        return value
    return value.get("display_value") or (None if "link" in value else value.get("value"))
