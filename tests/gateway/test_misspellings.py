import pytest


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("dume: sett db=postgres", "`dume: set`"),
        ("Thanks.\nDume: Remeber the cat", "`dume: remember`"),
        ("dume: save db = postgres", "`dume: set KEY=VALUE`"),
        ("dume set db=postgres", "no ':'"),
        ("/dume set db=postgres", "no ':'"),
        ("dume: handoff now", "`dume handoff`"),
        ("dume: aprove", "`dume: approve`"),
        ("dume: handoff", "`dume handoff`"),
        ("dume: help", "set, unset, remember"),
        ("dume:", "set, unset, remember"),
        ("dume private", "`dume: private`"),
    ],
)
def test_a_near_miss_saves_nothing_and_says_what_to_write(entity, upstream, typed, advice):
    assert advice in entity.chat(typed).headers["x-dume-rejected"]
    assert advice in upstream.last.prompt.partition("[DUME_NOTICE]")[2]
    assert entity.state() == {}


@pytest.mark.parametrize(
    "typed",
    [
        "dume: set db=postgres",
        "Dume: reset the tests",
        "Dume: set up the tests",
        "Dume sets facts",
        "dume doctor",
        "Run these:\ndume undo",
        "What does dume set a=b do?",
        "```\ndume set db=postgres\n```",
        "> dume: sett db=postgres",
    ],
)
def test_directives_prose_and_code_are_not_near_misses(entity, typed):
    assert "x-dume-rejected" not in entity.chat(typed).headers
