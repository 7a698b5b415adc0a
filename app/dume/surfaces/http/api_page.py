"""The OpenAPI document as a page that loads nothing from elsewhere."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Dume API</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>body{font:16px/1.5 system-ui;max-width:60rem;margin:2rem auto;padding:0 1rem}
summary{cursor:pointer;padding:.3rem 0}pre{overflow:auto;font-size:13px}</style>
<h1>Dume API</h1><p>The OpenAPI document is <a href="openapi.json">openapi.json</a>.
<code>/v1/chat/completions</code>, <code>/v1/responses</code> and <code>/v1/messages</code>
take and return what their upstream does.</p>"""


def api_page(document: Mapping[str, Any]) -> str:
    routes = (
        _section(f"{method.upper()} {path}", details)
        for path, methods in document["paths"].items()
        for method, details in methods.items()
    )
    schemas = (_section(name, each) for name, each in document["components"]["schemas"].items())
    return f"{_HEAD}<h2>Routes</h2>{''.join(routes)}<h2>Schemas</h2>{''.join(schemas)}</html>"


def _section(title: str, details: Mapping[str, Any]) -> str:
    summary = f"<code>{escape(title)}</code> {escape(details.get('description', ''))}"
    source = escape(json.dumps(details, indent=2))
    return f"<details><summary>{summary}</summary><pre>{source}</pre></details>"
