"""`dume: remember`, from the human and from the assistant."""

from tests.memory.test_ops import contents, get
from tests.support import chat
from tests.support.gateway import error_of


def say(entity, *texts):
    reply = entity.chat("\n".join(f"dume: remember {text}" for text in texts))
    assert "remember" in reply.raise_for_status().headers["x-dume-committed"]
    return get(entity, "memories").json()["memories"]


def assistant_says(entity, upstream, *texts):
    upstream.script(chat.says("\n".join(f"dume: remember {text}" for text in texts)))
    entity.chat("Go on").raise_for_status()


def test_a_resent_request_changes_nothing(entity):
    first = say(entity, "Tea at four", "Cake at five", "Tea at four")
    assert [(each["origin"], each["recurrence"]) for each in first] == [("human", 1)] * 2
    assert say(entity, "Tea at four", "Cake at five", "Tea at four") == first


def test_saying_it_again_after_something_else_makes_it_the_newest(entity):
    for city in ("Oslo", "Rome", "Oslo", "Oslo", "Rome", "Oslo"):
        say(entity, f"My office is in {city}")
        found = entity.post("/api/recall", json={"query": "Where is my office?"}).json()["results"]
        assert found[0]["content"] == f"My office is in {city}"
    assert len(found) == 2


def test_the_assistant_remembers_too(entity, upstream):
    for _ in range(2):
        assistant_says(entity, upstream, "The user likes tea")
    [saved] = get(entity, "memories").json()["memories"]
    assert (saved["origin"], saved["recurrence"]) == ("assistant", 1)


def test_a_proposed_memory_waits_for_a_person(new_gateway, upstream):
    entity = new_gateway(env={"DUME_ASSISTANT_WRITES": "propose"}).start().entity("held")
    for _ in range(2):
        assistant_says(entity, upstream, "Likes tea", "Likes gin", "Likes rum")
    held = {
        each["value"]: {"id": each["id"]} for each in get(entity, "proposals").json()["proposals"]
    }
    assert list(held) == ["Likes tea", "Likes gin", "Likes rum"]
    assert entity.post("/api/recall", json={"query": "likes"}).json()["results"] == []
    entity.post("/api/proposals/approve", json=held["Likes tea"]).raise_for_status()
    entity.post("/api/proposals/reject", json=held["Likes gin"]).raise_for_status()
    assert "waiting" in error_of(entity.post("/api/proposals/reject", json=held["Likes tea"]), 404)
    say(entity, "Likes rum")
    assert contents(entity) == contents(entity, status="all") == ["Likes rum", "Likes tea"]
    assert get(entity, "proposals").json()["proposals"] == []


def test_with_assistant_writes_off_only_the_human_remembers(new_gateway, upstream):
    entity = new_gateway(env={"DUME_ASSISTANT_WRITES": "off"}).start().entity("off")
    assistant_says(entity, upstream, "Likes gin")
    say(entity, "Likes tea")
    assert contents(entity, status="all") == ["Likes tea"]
