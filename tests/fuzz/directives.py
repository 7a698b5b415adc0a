"""Any text gives directives that stand in it, and a client's wrapper gives none."""

from contextlib import suppress

from dume.core.directives import assistant_directives, human_directives, mentioned, stray_directives
from dume.core.errors import TooLargeError
from dume.core.grammar import QUOTES, VERBS
from dume.core.markdown import fold
from dume.gateway.turn.voice import entity_tags, split_voice

PARTS = "\0"
WORDS = [*VERBS.split("|"), *QUOTES, "dume: ", "\ndume: set a=b\n", "!set ", "=", "\r\n", PARTS]
WORDS += ["`", "\n```\n", "~~~", "\n> ", "<task>", "</task>", "\n<f>\n", "\n</f>\n", "<b>", "</b>"]
WORDS += ["<think>", "</think>", "[THINK]", "[ENTITY:a]", "：", "！", "\u00a0", "ſ", "İ", "\\u0041"]
WORDS += ["**", "\n- ", "."]
SEEDS = [
    'dume: set a=b c\nHi !set d="e f" !set g=h\ndume: unset a\n!remember it\ndume: flush',
    "<task>\n!set a=1\n</task>\0<file>\n```\n!set b=2\n```\n</file>\n> !set c=3\n[ENTITY:x]",
    '<think>\ndume: set a=1\n</think>\ndume: remember tea\n{"t":"\\ndume: set b=2"}',
]


def prepare(_folder):
    return [seed.encode() for seed in SEEDS], check


def check(data):
    text = data.decode(errors="ignore")
    voice = split_voice(text.split(PARTS))
    assert all(tag.name in tag.source in voice.prose for tag in entity_tags(voice.prose))
    with suppress(TooLargeError):
        assert all(each.source in voice.words for each in human_directives(voice.words))
        found = assistant_directives(text)
        assert all(each.source in text and not each.problem for each in found)
        assert all(each.source in text and each.problem for each in stray_directives(text))
        # A reply that only repeats a file writes nothing. No key with a prefix in it is valid.
        writable = [each for each in found if not {"!", ":"} & set(fold(each.key))]
        assert mentioned(writable, [text]) == set(writable)
        assert not human_directives(split_voice([f"<file>\n{text}\n</file>"]).words)
