"""Sentry's events, issues and alerts, under the field names that Dume documents.

An event's user, request and local variables are left out. Each issue has one card: the first with
a fingerprint has that as its id, and a later one gets FINGERPRINT-ISSUE.
"""

from dume.kinds.cards.card import Delivery, Role
from dume.kinds.cards.ids import sentry_issue_in
from dume.kinds.cards.payload import Json, Source, as_moment, as_text, objects, present
from dume.wire.dialect import nested

_EVENT_KEYS = frozenset({"event_id", "eventID", "groupID", "entries"})
_ISSUE_KEYS = frozenset({"permalink", "firstSeen", "lastSeen"})
_PLUGIN_KEYS = frozenset({"culprit", "project_slug", "project_name", "triggering_rules"})

# The actions and statuses that end an issue although it may go on occurring.
_DISMISSED = {
    "ignored": "archived",
    "archived": "archived",
    "muted": "archived",
    "deleted": "deleted",
    "pending_deletion": "deleted",
    "pending_merge": "merged into another issue",
}


def error_report(payload: Json) -> Source:
    if isinstance(nested(payload, "data", "metric_alert"), dict):
        return _metric_alert(payload)
    event = _unwrapped(payload)
    action = as_text(payload.get("action"))
    if event is nested(payload, "data", "issue") or _is_issue(event):
        return _issue(event, action)
    if event is not payload or event.keys() & _EVENT_KEYS or nested(event, "exception", "values"):
        return _event(event, action)
    return Source(_fields(event, {}))


def _unwrapped(payload: Json) -> Json:
    for resource in ("event", "error", "issue"):
        if isinstance(inner := nested(payload, "data", resource), dict):
            return inner
    if isinstance(inner := payload.get("event"), dict):  # the older webhook plugin
        outer = {name: payload.get(name) for name in ("culprit", "project", "url")}
        if payload.keys() & _PLUGIN_KEYS:
            outer["issue_id"] = payload.get("id")
        return inner | present(**outer)
    return payload


def _is_issue(item: Json) -> bool:
    if "shortId" in item:
        return True
    return {"id", "metadata"} <= item.keys() and not _ISSUE_KEYS.isdisjoint(item)


def _issue(issue: Json, action: str) -> Source:
    status = as_text(issue.get("status"))
    role: Role = "aside"
    if action in (*_DISMISSED, "resolved", "unresolved"):
        status = action
        role = "state"
    elif action == "created":
        role = "first"
    elif not action:
        role = "state"
    ended = {"resolved": status == "resolved" or status in _DISMISSED, "running_total": True}
    given = _fields(issue, _sentry_only(issue) | ended)
    id = as_text(issue.get("id")) or _linked_issue(issue) or as_text(issue.get("shortId"))
    if not id:
        return Source(given)
    # An issue does not say when its status changed, only when it last occurred.
    delivery = Delivery(role, _whole_seconds(issue.get("lastSeen")), issue=id)
    return Source(given, delivery, facts=(("status", _DISMISSED.get(status, "")),))


def _event(event: Json, action: str) -> Source:
    given = _fields(event, _sentry_only(event) | present(resolved=action == "resolved" or None))
    named = event.get("issue_id") or event.get("groupID") or event.get("group_id")
    id = as_text(named) or _linked_issue(event)
    if not id:  # an SDK's event, which Sentry has yet to group
        return Source(given)
    moment = event.get("timestamp") or event.get("datetime") or event.get("dateCreated")
    delivery = Delivery("event", _whole_seconds(moment), dates_card=False, issue=id)
    if action == "triggered":  # Sentry raises no alert for an issue while it is archived
        return Source(given, delivery, facts=(("status", ""),))
    return Source(given, delivery)


def _linked_issue(item: Json) -> str:
    urls = (as_text(item.get(name)) for name in ("issue_url", "web_url", "permalink", "url"))
    return next(filter(None, map(sentry_issue_in, urls)), "")


def _whole_seconds(moment: object) -> int:
    """An issue may give the time of its last event without the fraction."""
    return as_moment(moment) // 1000 * 1000


def _fields(event: Json, sentry_only: Json) -> Json:
    chain = _values(event, "exception")
    raised = chain[-1] if chain else event.get("metadata")
    fields = event | sentry_only
    if isinstance(fields.get("fingerprint"), list):
        del fields["fingerprint"]  # rules for grouping, such as "{{ default }}"
    crumbs = event.get("breadcrumbs") or _values(event, "breadcrumbs")
    # Each report shows a part of an error, so an empty field clears nothing.
    return present(**fields) | present(
        error_class=nested(raised, "type") if chain or not event.get("error_class") else None,
        message=_message(event, raised),
        stack_trace=_trace(event.get("stack_trace") or event.get("stacktrace")) or _chain(chain),
        breadcrumbs=_breadcrumbs(nested(crumbs, "values") or crumbs),
    )


def _sentry_only(event: Json) -> Json:
    project = event.get("project")
    return {
        "type": None,  # "error" or "default", and no class
        "project": None if isinstance(project, int) else project,
        "url": event.get("web_url") or event.get("permalink") or event.get("url"),
        "transaction": event.get("transaction") or _innermost(_values(event, "exception")),
        "severity": event.get("level"),
    }


def _metric_alert(payload: Json) -> Source:
    alert = payload["data"]["metric_alert"]
    given = present(
        title=nested(alert, "alert_rule", "name") or alert.get("title"),
        message=payload["data"].get("description_text"),
        url=payload["data"].get("web_url"),
        project=alert.get("projects"),
        status=payload.get("action"),
    )
    rule = as_text(nested(alert, "alert_rule", "id"))
    if not rule:
        return Source(given)
    # A rule that fires again starts a new alert. One that has been resolved never fires again.
    started = as_moment(alert.get("date_started"))
    role: Role = "state"
    if started and payload.get("action") != "resolved":
        role = "first"
    return Source(given, Delivery(role, started, issue=f"alert-{rule}"))


def _values(event: Json, interface: str) -> list[Json]:
    """An interface's entries, as SDKs, webhooks or the REST API spell them."""
    entries = (each for each in objects(event.get("entries")) if each.get("type") == interface)
    given = event.get(interface) or nested(next(entries, None), "data")
    if isinstance(given, dict):
        return objects(given.get("values", [given]))
    return objects(given)


def _message(event: Json, raised: object) -> object:
    exception = event.get("exception")
    return (
        nested(raised, "value")
        or nested(raised, "message")
        or nested(event, "logentry", "formatted")
        or nested(event, "message", "formatted")
        or event.get("message")
        or (exception if isinstance(exception, str) else None)
    )


def _chain(chain: list[Json]) -> str:
    """Oldest exception first and innermost frame last, as Sentry orders them."""
    traces = [_trace(each.get("stacktrace") or each.get("stack_trace")) for each in chain]
    if len(chain) < 2 and not any(traces):
        return ""
    lasts = (": ".join(filter(None, (as_text(e.get(k)) for k in ("type", "value")))) for e in chain)
    return "\n\n".join(f"{t}\n{last}".strip("\n") for t, last in zip(traces, lasts, strict=True))


def _trace(trace: object) -> str:
    frames = nested(trace, "frames") or trace
    return as_text([_frame(each) or each for each in frames] if isinstance(frames, list) else trace)


def _frame(frame: object) -> str:
    """A frame's local variables are left out: they hold users' data."""
    file = as_text(
        nested(frame, "filename") or nested(frame, "abs_path") or nested(frame, "module")
    )
    line = as_text(nested(frame, "lineno") or nested(frame, "lineNo"))
    function = as_text(nested(frame, "function"))
    code = as_text(nested(frame, "context_line")).strip()
    place = " in ".join(filter(None, (f"{file}:{line}" if file and line else file, function)))
    return f"{place}\n    {code}" if code else place


def _innermost(chain: list[Json]) -> str:
    frames = objects(nested(chain[-1], "stacktrace", "frames")) if chain else []
    own = [frame for frame in frames if frame.get("in_app") or frame.get("inApp")] or frames
    parts = (as_text(own[-1].get(name)) for name in ("module", "function")) if own else ()
    return ".".join(filter(None, parts))


def _breadcrumbs(crumbs: object) -> object:
    return [_breadcrumb(each) or each for each in crumbs] if isinstance(crumbs, list) else crumbs


def _breadcrumb(crumb: object) -> str:
    what = nested(crumb, "message") or nested(crumb, "data")
    parts = (nested(crumb, "timestamp"), nested(crumb, "category"), what) if what else ()
    return " ".join(filter(None, map(as_text, parts)))
