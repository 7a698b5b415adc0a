"""Steers schemathesis to things that exist, and reads back what a reply says was written."""

import json
import os
import random
import re
from urllib.parse import urljoin

import httpx
import schemathesis

from tests.support import chat

KNOWN = json.loads(os.environ["KNOWN"])
ENTITIES = ("default", "shop")  # the second is a project

# These routes use their records up. By the start of a route's path: what to say in a chat to get
# another, where it is then listed, and the list's field.
_RESTOCKED = {
    "/api/conversations/": (["I fed walrus {}."], "/api/conversations", "conversations"),
    "/api/bin/": (["dume: remember seal {}", "dume: forget seal {}"], "/api/bin", "items"),
    "/api/proposals/": (["Thanks.\ndume: rule Feed walrus {}"], "/api/proposals", "proposals"),
}

_chance = random.Random(0)
_http = httpx.Client(trust_env=False, timeout=20)


@schemathesis.hook
def before_call(_context, case, _options):
    if not case.meta.generation.mode.is_positive:
        return
    entity = _chance.choice(ENTITIES)
    known = KNOWN | {"entity_id": entity, "entity": entity} | _restocked(case, entity)
    for given in (case.path_parameters, case.query, case.body):
        for name in known.keys() & given if isinstance(given, dict) else ():
            if _chance.random() < 0.7:
                given[name] = known[name]


def _restocked(case, entity):
    url, headers = case.operation.base_url, {"x-entity-id": entity}
    for start, (said, listing, field) in _RESTOCKED.items():
        if case.path.startswith(start):
            number = _chance.randrange(10**6)
            for words in said:
                body = chat.body(words.format(number))
                _http.post(urljoin(url, chat.PATH), json=body, headers=headers).raise_for_status()
            newest = _http.get(urljoin(url, listing), headers=headers).json()[field][0]["id"]
            return {"id": newest, "ids": [newest]}
    return {}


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
    named = None if case.body.get("global") else case.body.get("entity_id")
    entity = {"entity_id": named or "default"}
    return _http.get(urljoin(response.request.url, path), params=params | entity)
