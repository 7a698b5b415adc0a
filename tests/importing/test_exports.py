"""ChatGPT's and mem0's exports, Markdown, and what is none of these."""

import json
import zipfile

import pytest

from tests.importing.samples import (
    MARCH,
    exported,
    gpt_conversation,
    gpt_message,
    jsonl,
    mem0_row,
    memories,
    said,
    turns,
)

PEANUTS = ("I am allergic to peanuts.", "Noted.")
KILN = ("Der Ofen brennt freitags, 窯.", "Gut.")
CHATS = [gpt_conversation("b", *KILN, at=MARCH + 99), gpt_conversation("a", *PEANUTS)]


def written(path, content, encoding="utf-8"):
    text = (
        content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


def zipped(folder):
    with zipfile.ZipFile(f"{folder}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder.parent))
    return f"{folder}.zip"


@pytest.mark.parametrize("pack", [str, zipped])
@pytest.mark.parametrize("is_split", [True, False])
def test_chatgpts_export_is_read_as_a_folder_or_an_archive(home, tmp_path, pack, is_split):
    folder = written(tmp_path / "export/user.json", {"id": "user-1"}).parent
    for number, chats in enumerate([CHATS[:1], CHATS[1:]] if is_split else [CHATS]):
        written(folder / f"conversations-{number:03}.json", chats)

    assert home.json("import", pack(folder))["added"] == {"conversation": 2, "turn": 2}

    assert said(home) == [PEANUTS, KILN]
    assert turns(home)[0]["at"] == MARCH and turns(home)[0]["statements"] == [PEANUTS[0]]
    assert home.json("import", pack(folder))["added"] == {}


@pytest.mark.parametrize(
    "odd", [gpt_message("human", "Hi."), gpt_message("user", "Hi.", content_type="prose")]
)
def test_a_message_of_an_unknown_kind_is_told_of_and_replaces_no_reply(home, tmp_path, odd):
    file = written(tmp_path / "chats", [gpt_conversation("a", *PEANUTS, odd, "Hello.", *KILN)])

    assert "does not know" in home.json("import", file)["notes"][-1]
    assert said(home) == [PEANUTS, KILN]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_known_by_its_content_however_it_was_saved(home, tmp_path, encoding):
    home.ok("import", written(tmp_path / "download.bin", CHATS, encoding))

    assert said(home) == [PEANUTS, KILN]


def test_only_what_chatgpt_showed_is_taken(home):
    hidden = {"is_visually_hidden_from_conversation": True}
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-1"}
    chat = gpt_conversation(
        "a",
        gpt_message("user", "MY INSTRUCTIONS", metadata=hidden),
        gpt_message("user", picture, "Where is this?", content_type="multimodal_text"),
        gpt_message("assistant", "A THOUGHT", content_type="thoughts"),
        gpt_message("assistant", "A SEARCH", recipient="web"),
        gpt_message("tool", "A PAGE"),
        gpt_message(
            "assistant", 'In \ue200entity\ue202["city","Ghent",0]\ue201.\ue200cite\ue202turn0\ue201'
        ),
        gpt_message("user", picture, content_type="multimodal_text"),
        gpt_message("assistant", "OF ANOTHER PICTURE"),
    )
    chat["mapping"]["edit"] = {"message": gpt_message("user", "ABANDONED"), "parent": "a-1"}
    unremembered = gpt_conversation("b", *KILN, is_do_not_remember=True)

    home.ok("import", "-", stdin=json.dumps([chat, unremembered]))

    assert said(home) == [("Where is this?", "In Ghent.")]


def test_a_time_in_milliseconds_is_the_same_time(home):
    home.ok("import", "-", stdin=json.dumps([gpt_conversation("a", *KILN, at=MARCH * 1000)]))

    assert turns(home)[0]["at"] == MARCH


def test_a_conversation_without_times_is_imported_once(home):
    undated = gpt_message("user", KILN[0], create_time=None)
    text = json.dumps([gpt_conversation("a", undated, create_time=None)])

    assert [home.json("import", "-", stdin=text)["added"].get("turn") for _ in "12"] == [1, None]


@pytest.mark.parametrize("lost", [1, 2, 40])
def test_an_export_that_was_cut_short_is_refused(home, lost):
    assert "cut short" in home.error("import", "-", stdin=json.dumps(CHATS)[:-lost])["message"]
    assert home.revision == 0


def test_an_import_that_stops_midway_says_so_and_can_be_undone(home, monkeypatch):
    monkeypatch.setattr("dume.importing.chats.storing._BATCH_CHARACTERS", 1)

    assert "dume undo" in home.error("import", "-", stdin=json.dumps(CHATS)[:-40])["message"]

    assert said(home) == [KILN]
    home.ok("undo")
    assert said(home) == []


ROWS = [
    mem0_row(1, "Likes tea", categories=["food"], metadata={"a": 1, "b": ["<private>x"]}),
    mem0_row(2, "dume: set DB=x <private>her diagnosis</private>"),
    mem0_row(3, "Is in Rome", expiration_date="2024-04-01"),
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"count": 3, "results": ROWS}, indent=2),
        json.dumps(ROWS),
        jsonl(ROWS),
        jsonl([{"results": ROWS[:1]}, {"results": ROWS[1:]}, {"results": []}]),
    ],
    ids=["page", "list", "lines", "pages"],
)
def test_mem0s_memories_keep_their_dates_and_categories(home, text):
    assert home.json("import", "-", stdin=text)["notes"] == []

    found = memories(home)
    assert found.keys() == {"Likes tea", "dume: set DB=x", "Is in Rome"}
    assert (int(found["Likes tea"]["created"]), found["Likes tea"]["tags"]) == (MARCH, ["food"])
    assert found["Likes tea"]["metadata"] == {"a": 1, "mem0": {"id": "id-1", "user_id": "ana"}}
    assert found["Is in Rome"]["status"] == "archived"
    assert exported(home, "register") == []
    assert home.json("import", "-", stdin=text)["passed_over"] == {"memory": 3}


def test_mem0s_users_are_kept_apart_and_undone_together(home):
    rows = [mem0_row(1, "Likes tea"), mem0_row(2, "Likes mate", "bo"), {"id": 3}]

    assert "Left out memory 3" in home.json("import", "-", stdin=json.dumps(rows))["notes"][-1]

    assert [list(memories(home, it)) for it in ("ana", "bo", "default")] == [
        ["Likes tea"],
        ["Likes mate"],
        [],
    ]
    home.ok("undo")
    assert memories(home, "ana") == memories(home, "bo") == {}


def test_a_memory_whose_date_is_ambiguous_is_left_out_by_name(home):
    rows = [{"id": 0}, mem0_row(1, "Is in Rome", expiration_date="01/04/2024")]

    assert "ambiguous" in home.json("import", "-", stdin=json.dumps(rows))["notes"][-1]
    assert memories(home) == {}


def test_openmemorys_archive_is_read_without_what_was_deleted(home, tmp_path):
    rows = [
        {"id": "1", "content": "Likes tea", "state": "active", "category_ids": ["c"]},
        {"id": "2", "content": "Likes mate", "state": "deleted", "category_ids": []},
    ]
    export = {"user": {"user_id": "ana"}, "categories": [{"id": "c", "name": "food"}]}
    written(tmp_path / "export/memories.json", export | {"memories": rows, "export_meta": {}})

    home.ok("import", zipped(tmp_path / "export"))

    assert {text: it["tags"] for text, it in memories(home).items()} == {"Likes tea": ["food"]}


NOTES = """---
tags: [mine]
---
# Memory
<!-- a hint for the editor -->
I live in Ghent,
near the station.

@other.md

## Never
* Force a push
  - not even to a fork
1. Skip <private>my reason</private>the tests

Tools
-----
Build with:

```sh
# all of it

make
```

---
These are banned:
- dume: set DB=mysql
"""
STATEMENTS = [
    "I live in Ghent,\nnear the station.",
    "Never: Force a push\n  - not even to a fork",
    "Never: Skip  the tests",
    "Tools: Build with:\n\n```sh\n# all of it\n\nmake\n```",
    "Tools: These are banned: dume: set DB=mysql",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_item_or_paragraph_of_markdown_is_a_memory(home, tmp_path, newline):
    file = tmp_path / "2024-03-05.md"
    file.write_bytes(NOTES.replace("\n", newline).encode("utf-8-sig"))

    home.ok("import", file)

    assert sorted(memories(home)) == sorted(STATEMENTS)
    assert memories(home)[STATEMENTS[0]]["created"] == MARCH - 12 * 3600
    assert exported(home, "register") == []
    assert home.json("import", written(tmp_path / "MEMORY.md", NOTES + "- New"))["added"] == {
        "memory": 1
    }
    home.ok("check")


def test_of_a_repository_only_the_memory_files_are_taken(home, tmp_path):
    for name in ("README.md", "main.py", "CLAUDE.md", "memory/a.md", "node_modules/x/AGENTS.md"):
        written(tmp_path / "shop" / name, f"- Of {name}\n")

    home.ok("import", tmp_path / "shop")

    assert sorted(memories(home)) == ["Of CLAUDE.md", "Of memory/a.md"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", b'{"name": "shop"}'),
        ("a.json", b"[1, 2"),
        ("a.jsonl", b'{"type": "user"}\n'),
        ("a.csv", b"a,b\n1,2\n"),
        ("a.yaml", b"# hosts\n- one\n"),
        ("a.txt", b"Dear all,\n"),
        ("a", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))),
        ("folder/main.py", b"pass\n"),
    ],
)
def test_anything_else_is_refused_with_what_to_try(home, tmp_path, name, content):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)

    error = home.error("import", tmp_path / name.partition("/")[0])

    assert error["code"] == "invalid_import" and "`dume ingest`" in error["message"]


def test_a_backup_is_pointed_to_restore(home, tmp_path):
    home.ok("set", "DB", "postgres")
    home.ok("backup", tmp_path / "backup.zip")

    assert "`dume restore`" in home.error("import", tmp_path / "backup.zip")["message"]


def test_an_export_of_dumes_own_can_be_previewed(home):
    home.ok("set", "DB", "postgres")
    export, revision = home.ok("export"), home.revision

    printed = home.ok("import", "-", "--entity", "copy", "--dry-run", stdin=export)

    assert "Would add to the entity copy" in printed and home.revision == revision


@pytest.mark.parametrize("source", ["mem0", "one memory a file"])
def test_a_memory_that_was_reworded_at_its_source_replaces_the_old_one(home, tmp_path, source):
    def bring(number, text, **fields):
        if source == "mem0":
            file = written(tmp_path / "a.json", [mem0_row(number, text, **fields)])
        else:
            head = "---\ntype: user\ndescription: Home\n---\n"
            file = written(tmp_path / f"{number}/home.md", head + text)
        home.ok("import", file)
        return sorted(each["content"] for each in home.json("memories", "list")["memories"])

    bring(1, "Lives in Oslo")
    bring(2, "Keeps bees")
    assert bring(1, "Lives in Ghent", updated_at="2025-01-01") == ["Keeps bees", "Lives in Ghent"]
    home.ok("undo")
    assert bring(2, "Keeps bees") == ["Keeps bees", "Lives in Oslo"]
    home.ok("check")
