"""Whatever stands around them, a private span is never stored, and a tool's result has no voice."""

from dume.gateway.turn.privacy import public_prose, without_private
from dume.gateway.turn.voice import split_voice

PARTS = "\0"
WORDS = [PARTS, "`", "\n```\n", "~~~", "\n> ", '"', "\r\n", "\ndume: set a=b\n", "!set a=", "＞"]
WORDS += ["<task>", "</task>", "<file>", "</file>", "\n<f>\n", "\n</f>\n", "<b>", "</b>", "<a b="]
WORDS += ["<user_message>", "[TASK RESUMPTION]", "<command-args>", "[read_file] Result:", "/>"]
SEEDS = [
    "Use <b>bold</b> for `code` and <T> here.\n> quoted\n```py\nx = 1\n```\nThanks.",
    "<task>\nFix it\n</task>\0<environment_details>\n# Files\n</environment_details>",
    "<system-reminder>\nA note\n</system-reminder>\0[Mon 10:30] Hello\n\nNEVER RETURN CODE!",
    "<command-message>x</command-message><command-args>do it</command-args>\0The skill",
    '"Say \\"hi\\""\0[attempt_completion] Result:\n<feedback>\nMore\n</feedback>',
]
_SECRET = "\ue000"


def prepare(_folder):
    return [seed.encode() for seed in SEEDS], check


def check(data):
    text = data.decode(errors="ignore").replace(_SECRET, "")
    voice = split_voice(text.split(PARTS))
    assert _letters(voice.prose) <= _letters(voice.words) <= _letters(voice.written) <= set(text)
    assert _letters(voice.words + voice.quoted) <= _letters(text)
    assert not split_voice(["[read_file] Result:", *text.split(PARTS)]).words
    middle = len(text) // 2
    marked = f"{text[:middle]}<private>\n{_SECRET}\n</private>{text[middle:]}"
    assert _SECRET not in without_private(marked)
    voice = split_voice(marked.split(PARTS))
    assert _SECRET not in without_private(voice.written)
    assert _SECRET not in without_private(public_prose(voice))


def _letters(text):
    return set(filter(str.isalnum, text))
