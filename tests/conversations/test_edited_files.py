"""The files that a stored turn lists, when its edits are written as text and later refused."""

import pytest

from dume.access.grant import Grant
from dume.access.incoming import Incoming
from dume.core.names import Entity
from dume.gateway.hearing import Hearing
from dume.wire.reply import Reply
from tests.support import chat
from tests.support.replies import json_reply
from tests.support.turns import turn_of

AIDER = chat.system("Act as an expert software developer.\n")
TASK = chat.user("Rename the helper.")
SUMMARY = [
    chat.user("I spoke to you previously about a number of things.\nWe added a helper."),
    chat.assistant("Ok."),
]


def edits(*paths):
    return "".join(
        f"{path}\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n" for path in paths
    )


def refused(*paths):
    missed = "\n## SearchReplaceNoExactMatch: This SEARCH block failed to exactly match lines in "
    named = "".join(f"{missed}{path}\n" for path in paths)
    return chat.user(f"# {len(paths)} SEARCH/REPLACE blocks failed to match!\n{named}")


def files_after(entity, upstream, reply, *messages):
    upstream.script(reply)
    entity.chat(AIDER, *messages)
    [turn] = entity.turns()
    return turn["files"]


@pytest.mark.parametrize("earlier", [[], SUMMARY])
@pytest.mark.parametrize("reply", [chat.says("I cannot find it."), json_reply({}, 400)])
def test_a_turn_whose_edits_were_all_refused_lists_no_files(earlier, reply, entity, upstream):
    both = edits("a.py", "b.py")
    assert files_after(entity, upstream, chat.says(both), *earlier, TASK) == ["a.py", "b.py"]
    loop = [*earlier, TASK, chat.assistant(both), refused("a.py", "b.py")]
    assert files_after(entity, upstream, reply, *loop) == []


@pytest.mark.parametrize(
    ("missed", "reply"), [(["b.py"], "Sorry."), (["a.py", "b.py"], edits("a.py"))]
)
def test_an_edit_that_stands_or_is_made_anew_stays(missed, reply, entity, upstream):
    both = edits("a.py", "b.py")
    files_after(entity, upstream, chat.says(both), TASK)
    loop = [TASK, chat.assistant(both), refused(*missed)]
    assert files_after(entity, upstream, chat.says(reply), *loop) == ["a.py"]


def test_a_request_that_shows_only_part_of_the_turn_takes_no_file_back(entity, upstream):
    files_after(entity, upstream, chat.says(edits("a.py")), TASK)
    assert files_after(entity, upstream, json_reply({}, 400), TASK) == ["a.py"]
    loop = [TASK, *SUMMARY[:1], chat.assistant(edits("b.py")), refused("b.py")]
    assert files_after(entity, upstream, chat.says("Sorry."), *loop) == ["a.py"]


def test_the_write_before_a_reply_takes_no_file_back():
    grant = Grant.whole_tenant("default")
    body = {"model": "m", "messages": [AIDER, TASK, chat.assistant(edits("a.py")), refused("a.py")]}
    turn = turn_of(body, Entity.named("a"), grant.tenant)
    hearing = Hearing(turn, Incoming("POST", "/", "", {}, b"", grant), is_private=False)
    assert not hearing.newest(None, "").edited_nothing
    assert hearing.newest(Reply(["Sorry."]), "").edited_nothing
