"""What a reply says to the user, and whether it ends the turn."""

import re

from dume.gateway.turn.progress.formats import edit_formats, likely_formats
from dume.gateway.turn.progress.tools import kind_of
from dume.wire.calls import Call, LazyObject, json_value
from dume.wire.edit_blocks import read_edits
from dume.wire.prompt import Prompt, parts_of
from dume.wire.reply import Reply
from dume.wire.written_calls import CHECKLIST, read_written

# The names of arguments, as `LazyObject` spells them.
_ANSWERS = ("result", "response", "answer", "finalanswer", "question", "summary", "message", "text")
_ANSWER_SO_FAR = re.compile(r'\s*+\{\s*+"(\w++)"\s*+:\s*+("(?:[^"\\]++|\\u\w{4}|\\[^u])*+)')


def final_words(reply: Reply, prompt: Prompt | None = None) -> str:
    """What the reply says to the user, without reasoning, tool calls and edits.

    Only the prompt tells for sure whether a file's name above a code block makes it an edit.
    """
    written = read_written(reply.text)
    formats = likely_formats(reply.text) if prompt is None else edit_formats(prompt)
    pieces = [piece for text in written.prose for piece in read_edits(text, formats).prose]
    for call in written.calls + [call.joined() for call in reply.calls]:
        if kind_of(call) == "answer":
            answer = _answer(call)
            if not any(piece.strip() == answer for piece in pieces[-3:]):
                pieces.append(answer)
    return "\n\n".join(filter(None, map(str.strip, pieces)))


def goes_on(reply: Reply) -> bool:
    """It calls a tool that is no answer to the user, so the turn is not over."""
    calls = [Call(call.name, None) for call in reply.calls] + read_written(reply.text).calls
    return any(kind_of(call) != "answer" and call.name != CHECKLIST for call in calls)


def _answer(call: Call) -> str:
    fields = LazyObject(call.arguments)
    if not fields and isinstance(call.arguments, str):
        fields = _fields_so_far(call.arguments)
    answer = fields.get(*_ANSWERS)
    if isinstance(answer, str | int | float):
        return str(answer).strip()
    questions = parts_of(fields.get("questions"))
    return "\n".join(LazyObject(each).text("question") for each in questions)


def _fields_so_far(arguments: str) -> LazyObject:
    """The first one, of JSON that is cut off."""
    begun = _ANSWER_SO_FAR.match(arguments)
    return LazyObject({begun[1]: json_value(begun[2] + '"')} if begun else None)
