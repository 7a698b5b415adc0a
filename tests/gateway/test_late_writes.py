"""What happens to memory while a slow reply is under way outranks that reply."""

import json

import pytest

from tests.support import chat
from tests.support.cli import Cli
from tests.support.replies import Gate, stream


def during_a_reply(entity, upstream, reply, act):
    gate = Gate()
    upstream.script(stream(chat.delta("Well.\n"), gate, chat.delta(reply), chat.END))
    with entity.stream("Hello") as response:
        Cli(entity.gateway.home).ok(*act, "--entity", entity.name)
        gate.set()
        response.read()


@pytest.mark.parametrize(
    ("act", "left"),
    [
        ("set DB=new", {"DB": "new", "TONE": "dry"}),
        ("unset DB", {"TONE": "dry"}),
        ("forget --keys DB", {"TONE": "dry"}),
        ("forget-entity {}", {}),
    ],
)
def test_a_late_write_is_dropped_and_the_next_turn_says_so(entity, upstream, act, left):
    entity.set(db="first")
    reply = "dume: set db=old\ndume: set tone=dry"
    during_a_reply(entity, upstream, reply, act.format(entity.name).split())
    assert entity.state() == left
    entity.chat("Hello", chat.assistant(f"Well.\n{reply}"), "Go on")
    assert "DB was not saved" in chat.text_of(upstream.last.messages[-1])


def test_a_late_reply_does_not_bring_back_a_forgotten_memory(entity, upstream):
    dume = Cli(entity.gateway.home, DUME_DEFAULT_ENTITY_ID=entity.name)
    id = dume.json("remember", "Lives in Oslo")["id"]
    during_a_reply(entity, upstream, "dume: remember Lives in Oslo", ["forget", "--ids", id])
    assert dume.json("memories", "list")["memories"] == []


@pytest.mark.parametrize("act", ["forget --keys HOME", "forget-entity {}"])
def test_a_value_forgotten_during_a_reply_is_not_in_recent_requests(entity, upstream, act):
    entity.set(home="Tromso")
    during_a_reply(entity, upstream, "Done.", act.format(entity.name).split())
    assert "Tromso" in upstream.last.prompt
    recent = entity.http.get("/api/requests", headers=entity.headers).json()
    assert recent["requests"] and "Tromso" not in json.dumps(recent)
    entity.chat("Hello", chat.assistant("Well.\nDone."), "Go on")
    assert "Tromso" not in upstream.last.prompt


@pytest.mark.parametrize("said_by", ["a command", "a chat"])
def test_a_models_many_writes_do_not_push_out_a_persons_fact(entity, upstream, said_by):
    entity.set(allergy="nuts") if said_by == "a command" else entity.chat("dume: set allergy=nuts")
    for number in range(45):
        upstream.script(chat.says(f"dume: set note_{number}=something worth some thirty bytes"))
        entity.chat(f"Question {number}")
    entity.chat("What may I eat?")
    assert "ALLERGY=nuts" in upstream.last.prompt and "NOTE_44=" in upstream.last.prompt
    assert "NOTE_0=" not in upstream.last.prompt
