"""Steers schemathesis to things that exist, and reads back what a reply says was written."""

import json
import os
import random
import re
from urllib.parse import urljoin

import httpx
import schemathesis

KNOWN = json.loads(os.environ["KNOWN"]) | {"entity_id": "default", "entity": "default"}

_chance = random.Random(0)
_http = httpx.Client(trust_env=False, timeout=20)


@schemathesis.hook
def before_call(_context, case, _options):
    if case.meta.generation.mode.is_positive:
        for given in (case.path_parameters, case.query, case.body):
            for name in KNOWN.keys() & given if isinstance(given, dict) else ():
                if _chance.random() < 0.7:
                    given[name] = KNOWN[name]


@schemathesis.hook
def filter_failure(_context, failure, case, _response):
    """The document's description allows 0 and 1 for a boolean, which no schema of it says."""
    named = re.search(r"in body - (\w+): Incorrect type", failure.message)
    given = case.body.get(named[1]) if named and isinstance(case.body, dict) else None
    return not (type(given) in (int, float) and given in (0, 1))


@schemathesis.check
def a_write_can_be_read(_context, response, case):
    if response.status_code != 200 or case.method.upper() != "POST":
        return
    answer = response.json()
    for register in answer.get("records", []) + [answer.get("event")] * (
        case.path == "/api/mutate"
    ):
        found = _read(response, case, "/api/get", key=register["opcode_name"])
        assert register["raw_hex"] in found.text, found.text
    for memory_id in answer["ids"] if case.path == "/api/memories" else ():
        found = _read(response, case, "/api/memories/get", id=memory_id)
        assert found.status_code == 200, found.text


def _read(response, case, path, **params):
    entity = {"entity_id": case.body.get("entity_id") or "default"}
    return _http.get(urljoin(response.request.url, path), params=params | entity)
