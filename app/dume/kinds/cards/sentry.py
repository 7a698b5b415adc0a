"""Sentry's events, issues and alerts, under the field names that Dume documents."""

from dume.kinds.cards.payload import Json, as_text, dig, objects, present

_OWN_KEYS = frozenset({"event_id", "eventID", "shortId", "entries"})


def error_report(payload: Json) -> Json:
    if isinstance(dig(payload, "data", "metric_alert"), dict):
        return _metric_alert(payload)
    event = _unwrapped(payload)
    chain = _values(event, "exception")
    raised = chain[-1] if chain else event.get("metadata")
    fields = dict(event)
    if event is not payload or event.keys() & _OWN_KEYS or dig(event, "exception", "values"):
        fields |= _sentry_only(event, chain)
    if isinstance(fields.get("fingerprint"), list):
        del fields["fingerprint"]  # rules for grouping, such as "{{ default }}"
    crumbs = event.get("breadcrumbs") or _values(event, "breadcrumbs")
    # Each report shows a part of an error, so an empty field clears nothing.
    return present(**fields) | present(
        error_class=dig(raised, "type") if chain or not event.get("error_class") else None,
        message=_message(event, raised),
        stack_trace=_trace(event.get("stack_trace") or event.get("stacktrace")) or _chain(chain),
        breadcrumbs=_breadcrumbs(dig(crumbs, "values") or crumbs),
    )


def _unwrapped(payload: Json) -> Json:
    for resource in ("event", "error", "issue"):
        if isinstance(inner := dig(payload, "data", resource), dict):
            return present(resolved=payload.get("action") == "resolved" or None) | inner
    if isinstance(inner := payload.get("event"), dict):  # the older webhook plugin
        return inner | present(**{k: payload.get(k) for k in ("culprit", "project", "url")})
    return payload


def _sentry_only(event: Json, chain: list[Json]) -> Json:
    project = event.get("project")
    return {
        "type": None,  # "error" or "default", and no class
        "project": None if isinstance(project, int) else project,
        "url": event.get("web_url") or event.get("permalink") or event.get("url"),
        "transaction": event.get("transaction") or _innermost(chain),
        "severity": event.get("level"),
        "running_total": "shortId" in event,  # an issue, which counts all its events
    }


def _metric_alert(payload: Json) -> Json:
    alert = payload["data"]["metric_alert"]
    return present(
        title=dig(alert, "alert_rule", "name") or alert.get("title"),
        message=payload["data"].get("description_text"),
        url=payload["data"].get("web_url"),
        project=alert.get("projects"),
        status=payload.get("action"),
    )


def _values(event: Json, interface: str) -> list[Json]:
    """An interface's entries, as SDKs, webhooks or the REST API spell them."""
    entries = (each for each in objects(event.get("entries")) if each.get("type") == interface)
    given = event.get(interface) or dig(next(entries, None), "data")
    if isinstance(given, dict):
        return objects(given.get("values", [given]))
    return objects(given)


def _message(event: Json, raised: object) -> object:
    exception = event.get("exception")
    return (
        dig(raised, "value")
        or dig(raised, "message")
        or dig(event, "logentry", "formatted")
        or dig(event, "message", "formatted")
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
    frames = dig(trace, "frames") or trace
    return as_text([_frame(each) or each for each in frames] if isinstance(frames, list) else trace)


def _frame(frame: object) -> str:
    """A frame's local variables are left out: they hold users' data."""
    file = as_text(dig(frame, "filename") or dig(frame, "abs_path") or dig(frame, "module"))
    line = as_text(dig(frame, "lineno") or dig(frame, "lineNo"))
    function, code = as_text(dig(frame, "function")), as_text(dig(frame, "context_line")).strip()
    place = " in ".join(filter(None, (f"{file}:{line}" if file and line else file, function)))
    return f"{place}\n    {code}" if code else place


def _innermost(chain: list[Json]) -> str:
    frames = objects(dig(chain[-1], "stacktrace", "frames")) if chain else []
    own = [frame for frame in frames if frame.get("in_app") or frame.get("inApp")] or frames
    parts = (as_text(own[-1].get(name)) for name in ("module", "function")) if own else ()
    return ".".join(filter(None, parts))


def _breadcrumbs(crumbs: object) -> object:
    return [_breadcrumb(each) or each for each in crumbs] if isinstance(crumbs, list) else crumbs


def _breadcrumb(crumb: object) -> str:
    what = dig(crumb, "message") or dig(crumb, "data")
    parts = (dig(crumb, "timestamp"), dig(crumb, "category"), what) if what else ()
    return " ".join(filter(None, map(as_text, parts)))
