"""Ollama's context is the one that it reports, and not always 4,096 tokens."""

import pytest

from tests.support.apis import CHAT, Conversation
from tests.support.replies import json_reply

LONG = "word " * 5000


def running(*models):
    return json_reply({"models": [{"name": name, "context_length": size} for name, size in models]})


@pytest.mark.parametrize(
    ("before", "after", "is_full"),
    [
        (running(("mock:latest", 32768)), running(), False),
        (running(), running(("mock:latest", 32768)), False),
        (running(("mock:latest", 4096), ("other", 32768)), running(), True),
        (json_reply({}, 404), json_reply({}, 404), True),
    ],
    ids=["large", "loaded by the request", "small", "it does not tell"],
)
def test_a_long_conversation_is_judged_by_the_real_size(
    new_gateway, upstream, before, after, is_full
):
    toml = f'[upstreams.local]\npreset = "ollama"\nbase_url = "{upstream.url}"\nmodels = ["mock"]'
    entity = new_gateway(toml=toml).start().entity("red")
    entity.set(db="pg")
    talk = Conversation(CHAT, entity, upstream)
    upstream.standing["/api/ps"] = before
    talk.say(LONG)
    assert ("Suggest a handoff" in talk.text) == is_full
    upstream.standing["/api/ps"] = after
    assert talk.say("Go on") == ("context" if is_full else "pinned")
