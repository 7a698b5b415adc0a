"""The first promise: what programs rely on stays."""

from contextlib import nullcontext

import pytest

from dume.intake.directory_reducer import DirectoryReducer
from dume.surfaces.http import rest
from tests.compatibility import record, surface

RECORDED = record.read(record.FILE)
MUTATE, RECALL = "route POST /api/mutate", "route POST /api/recall"


def test_the_surface_is_the_recorded_one():
    if complaint := record.complaint(RECORDED, surface.describe()):
        pytest.fail(complaint, pytrace=False)


def test_changes_to_the_code_are_caught(monkeypatch):
    def reduce_directory(folder: str) -> dict: ...

    kept = [each for each in rest.OPERATIONS if each.route == "POST /api/recall"]
    monkeypatch.setattr(rest, "OPERATIONS", kept)
    monkeypatch.setattr(DirectoryReducer, "reduce_directory", staticmethod(reduce_directory))
    complaint = record.complaint(RECORDED, surface.describe())
    assert complaint.startswith(record.PROMISE)
    assert f"{MUTATE}: removed or renamed" in complaint
    assert RECALL not in complaint
    assert "reduce_directory > takes path: removed or renamed" in complaint
    assert "reduce_directory > takes folder: new and required" in complaint


@pytest.mark.parametrize(
    "name",
    [
        f"{MUTATE} > takes if_revision",
        f"{MUTATE} > gives event > raw_hex",
        "route POST /v1/messages",
        "tool dume_commit_state > takes opcode_name",
        "command dume serve > takes --port",
        "settings > state_budget",
        "error revision_mismatch",
        "header x-dume-committed",
        "register UI_THEME",
        "python -m dume.mcp_server",
    ],
)
def test_a_removal_breaks_the_promise(name):
    left = {other: traits for other, traits in RECORDED.items() if other != name}
    assert record.complaint(RECORDED, left) == f"{record.PROMISE}\n{name}: removed or renamed"


@pytest.mark.parametrize(
    ("field", "old", "new", "is_break"),
    [
        ("takes k", set(), {"required"}, True),
        ("takes k", {"required"}, {"default 1"}, False),
        ("takes k", {"default 10"}, {"default 5"}, True),
        ("takes k", {"type string"}, {"type integer"}, True),
        ("takes k", {"type string"}, {"type string", "type integer"}, False),
        ("takes k", {"maximum 100"}, {"maximum 50"}, True),
        ("takes k", {"maximum 100"}, {"maximum 1000"}, False),
        ("takes k", {"minimum 0"}, {"minimum 1"}, True),
        ("takes k", set(), {"maxLength 9"}, True),
        ("takes new", None, {"required"}, True),
        ("takes new", None, {"type string"}, False),
        ("gives mode", {"type string"}, {"type string", "type null"}, True),
        ("gives new", None, {"type string"}, False),
    ],
)
def test_a_change_is_a_break_or_must_be_recorded(field, old, new, is_break):
    name = f"{RECALL} > {field}"
    before = {RECALL: set()} | ({} if old is None else {name: old})
    complaint = record.complaint(before, before | {name: new})
    assert name in complaint
    assert (record.PROMISE in complaint) == is_break
    assert ("scripts/promises surface" in complaint) != is_break


def test_recording_takes_an_addition_and_refuses_a_break(tmp_path):
    path, grown = tmp_path / "surface.txt", RECORDED | {"tool new": {"list full"}}
    record.save(path, RECORDED)
    record.save(path, grown)
    with pytest.raises(SystemExit, match="tool new: removed"):
        record.save(path, RECORDED)
    assert record.read(path) == grown


@pytest.mark.parametrize(
    ("entries", "is_taken"),
    [
        ("- It is gone. Upgrade: use another. <!-- breaks: tool old -->", True),
        ("- It is gone. <!-- breaks: tool old -->", False),
        ("- It is gone. Upgrade: use another. <!-- breaks: tool other -->", False),
        ("Nothing.\n\n## 0.1\n\n- It is gone. Upgrade: none. <!-- breaks: tool old -->", False),
    ],
)
def test_a_break_is_recorded_only_with_its_upgrade_step(tmp_path, entries, is_taken):
    path, changelog = tmp_path / "surface.txt", tmp_path / "CHANGELOG.md"
    changelog.write_text(f"# Changelog\n\n## Unreleased\n\n{entries}\n")
    record.save(path, RECORDED | {"tool old": {"list full"}})
    with nullcontext() if is_taken else pytest.raises(SystemExit, match="tool old: removed"):
        record.save(path, RECORDED, changelog=changelog)
    assert (record.read(path) == RECORDED) == is_taken
