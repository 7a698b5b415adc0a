from contextlib import closing

import pytest

from dume.core.directives import human_directives
from dume.gateway.turn.origin import ReturnedReplies
from dume.store.conversation_cache import ConversationCache


@pytest.mark.parametrize(
    ("reply", "seconds", "recognised"),
    [
        ("dume: set db=postgres", 30, True),
        ("dume: set db=postgres", 600, False),
        ("dume: set db=postgres\ndume: set port=5432", 600, False),
        ("I will save that.\ndume: set db=postgres", 86_400, True),
    ],
)
def test_a_reply_of_directives_alone_is_recognised_for_minutes(
    tmp_path, reply, seconds, recognised
):
    words = f"About this:\n{reply}"
    directives = human_directives(words)
    with closing(ConversationCache(tmp_path / "pins")) as scratch:
        scratch.put(ReturnedReplies(scratch, b"red", lambda: 0).entries(reply))
        later = ReturnedReplies(scratch, b"red", lambda: seconds)
        kept = later.without_returned(directives, words, in_conversation=False)
    assert kept == ([] if recognised else directives)
