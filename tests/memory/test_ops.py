"""Memories through REST and the CLI."""

import pytest

from tests.support.cli import Cli
from tests.support.gateway import error_of

MAY_8 = 1683504000
AFTERNOON = MAY_8 + 13 * 3600 + 56 * 60


def add(entity, *memories):
    body = {
        "memories": [each if isinstance(each, dict) else {"content": each} for each in memories]
    }
    return entity.post("/api/memories", json=body)


def ids(entity, *memories):
    return add(entity, *memories).raise_for_status().json()["ids"]


def get(entity, path, **params):
    return entity.http.get(f"/api/{path}", params=params, headers=entity.headers)


def contents(entity, **filters):
    page = get(entity, "memories", **filters).raise_for_status().json()
    return [each["content"] for each in page["memories"]]


def read(entity, id):
    return get(entity, "memories/get", id=id).raise_for_status().json()["memory"]


def test_a_big_batch_keeps_its_order_and_pages(entity):
    texts = [f"turn {number}" for number in range(2500)]
    added = ids(entity, *texts)
    listed, cursor = [], {}
    while cursor.get("cursor", True):
        page = get(entity, "memories", limit=500, **cursor).json()
        listed += [(each["id"], each["content"]) for each in page["memories"]]
        cursor = {"cursor": page["next_cursor"]}
    assert listed[::-1] == list(zip(added, texts, strict=True))


def test_duplicates_merge_but_another_speaker_is_no_duplicate(entity):
    tagged, spoken = {"content": "Hi ", "tags": ["a"]}, {"content": "Hi", "speaker": "Bo"}
    first, again, other = ids(entity, "Hi", tagged, spoken)
    assert first == again != other
    assert (read(entity, first)["recurrence"], read(entity, first)["tags"]) == (2, ["a"])


def test_a_key_or_supersedes_retires_the_old_memory(entity):
    oslo, rome = ids(entity, {"content": "Oslo", "key": "city"}, {"content": "Rome", "key": "City"})
    assert contents(entity) == ["Rome"]
    assert read(entity, oslo)["superseded_by"] == read(entity, "city")["id"] == rome
    ids(entity, {"content": "Nowhere", "supersedes": rome})
    assert contents(entity) == ["Nowhere"]
    assert contents(entity, status="superseded") == ["Rome", "Oslo"]


@pytest.mark.parametrize(
    ("bad", "status", "cause"),
    [
        ({"content": " "}, 400, "memories.1"),
        ({"content": "x", "kind": "vague"}, 400, "memories.1.kind"),
        ({"content": "x", "supersedes": ["mem_0"]}, 404, "mem_0"),
        ({"content": "x", "pain": 11}, 400, "pain"),
        ({"content": "x", "key": "k" * 600}, 413, "key"),
        ({"content": "x", "occurred_at": "01/02/2024"}, 400, "'01/02/2024' is ambiguous"),
        ({"content": "x", "occurred_at": "8 May"}, 400, "needs its year"),
        ({"content": "x", "occurred_at": "8 May 2023 4pm CST"}, 400, "CST"),
        ({"content": "x", "occurred_at": "soon"}, 400, "not a date"),
        ({"content": "x", "occurred_at": MAY_8 * 1000}, 400, "Unix seconds"),
        ({"content": "x", "occurred_at": True}, 400, "occurred_at"),
    ],
)
def test_one_bad_memory_is_named_and_none_is_saved(entity, bad, status, cause):
    assert cause in error_of(add(entity, "fine", bad), status)
    assert contents(entity, status="all") == []


def test_metadata_nested_too_deep_is_refused(entity):
    nested = {}
    for _ in range(100):
        nested = {"a": nested}
    assert "nested" in error_of(add(entity, {"content": "x", "metadata": nested}), 413)


def test_times_as_people_write_them(entity):
    spellings = {
        "1:56 pm on 8 May, 2023": AFTERNOON,
        "2023-05-08T15:56:00+02:00": AFTERNOON,
        "2023-05-08T13:56:00Z": AFTERNOON,
        "2023/05/08 (Mon) 13:56": AFTERNOON,
        "May 8th 2023, 16:56 UTC+3": AFTERNOON,
        "Mon, 08 May 2023 13:56:00 GMT": AFTERNOON,
        str(AFTERNOON): AFTERNOON,
        AFTERNOON: AFTERNOON,
        " 20230508 ": MAY_8,
        "18.05.2023": MAY_8 + 10 * 86400,
        "5/18/2023": MAY_8 + 10 * 86400,
        "05/05/2023": MAY_8 - 3 * 86400,
        "May 2023": MAY_8 - 7 * 86400,
    }
    added = ids(entity, *({"content": repr(each), "occurred_at": each} for each in spellings))
    found = [read(entity, each)["occurred_at"] for each in added]
    assert dict(zip(spellings, found, strict=True)) == spellings


def test_a_secret_is_never_stored(entity):
    secret = "ghp_" + "a1B2" * 9
    reply = add(entity, {"content": f"use {secret}", "tags": [secret], "metadata": {"x": [secret]}})
    [id] = reply.json()["ids"]
    assert "redacted" in reply.json()["notes"][0]
    entity.post("/api/memories/update", json={"id": id, "content": secret}).raise_for_status()
    assert secret.encode() not in entity.gateway.stored_bytes()


@pytest.mark.parametrize(
    "key", ["prod/db/password", "wifi:pass", "Ann's password", "a_long_path_" * 6 + "api-key"]
)
def test_any_key_may_name_a_secret(key, entity):
    secret = "x7Kq29vLm4aB3dE5gH7j"
    add(entity, {"content": secret, "key": key, "metadata": {key: secret}}).raise_for_status()
    assert secret.encode() not in entity.gateway.stored_bytes()


def test_an_update_keeps_the_old_version(entity):
    [id] = ids(entity, {"content": "Tea at four", "tags": ["drink"]})
    change = {"id": id, "content": "Tea at five", "if_version": 1}
    entity.post("/api/memories/update", json=change).raise_for_status()
    assert "version 2" in error_of(entity.post("/api/memories/update", json=change), 412)
    whole = get(entity, "memories/get", id=id).json()
    assert (whole["memory"]["content"], whole["memory"]["tags"]) == ("Tea at five", ["drink"])
    assert [each["content"] for each in whole["versions"]] == ["Tea at four"]
    assert ids(entity, "Tea at five") == [id] != ids(entity, "Tea at four")


def test_filters_pins_and_the_profile(entity, new_entity):
    entity.set(db="postgres")
    old = {"content": "old", "kind": "episodic", "tags": ["a", "b"], "occurred_at": "2020-01-01"}
    id, _ = ids(entity, old, {"content": "new", "tags": ["a"], "speaker": "Bo", "salience": 1})
    assert contents(entity, tags=["A", "b"]) == contents(entity, until="June 2021") == ["old"]
    assert contents(entity, speaker="bo") == contents(entity, kind="semantic") == ["new"]
    assert get(entity, "profile").json()["memories"][0]["content"] == "new"
    entity.post("/api/memories/pin", json={"id": id}).raise_for_status()
    assert contents(entity, pinned=True) == ["old"]
    profile = get(entity, "profile", limit=1).json()
    assert [each["content"] for each in profile["memories"]] == ["old"]
    assert (profile["tags"], profile["registers"][0]["opcode_name"]) == ({"a": 2, "b": 1}, "DB")
    assert id in error_of(get(new_entity(), "memories/get", id=id), 404)


def test_the_cli_has_the_same_words(tmp_path):
    dume = Cli(tmp_path)
    id = dume.json("remember", "Oslo", "--key", "city", "--occurred-at", "8 May 2023")["id"]
    dume.ok("remember", "Rome", "--supersedes", id, "--tags", "a", "--tags", "b")
    assert "Oslo" not in dume.ok("memories", "list", "--tags", "b")
    assert "superseded" in dume.ok("memories", "get", id)
    assert dume.json("forget", "--keys", "city")["forgotten"] == 1
