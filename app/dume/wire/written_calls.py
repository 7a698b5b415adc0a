"""Tool calls and reasoning that a model writes into its text, where an API has fields for them.

Cline and Roo ask for `<tool><parameter>...`, and Continue for a `tool` code block. A server that
does not know its model's template lets `<tool_call>` through. In any other code block, and in a
quotation, all of these are mere text.
"""

import re
from typing import NamedTuple

from dume.core.markdown import REASONING, Span, markup_or, scan
from dume.wire.calls import Call, LazyObject

# Cline's checklist is an argument of any tool, and models also write it beside the call.
CHECKLIST = "task_progress"

_REASONING = f"(?i:{REASONING})"
_VERBS = (
    "access|append|apply|ask|attempt|create|delete|edit|execute|fetch|generate|insert|list|load"
    "|read|replace|run|search|submit|switch|update|use|write"
)
_TOOL = (
    rf"(?:{_VERBS})_[a-z_]{{1,40}}+|(?:plan|act)_mode_respond|new_task|new_rule|browser_action"
    r"|codebase_search|web_fetch|web_search|summarize_task|report_bug|condense"
)
_MARKS = markup_or(
    rf"<(?P<reasoning>{_REASONING})(?:\s[^<>]{{0,200}}+)?>",
    r"\[(?P<bracket>THINK)\]",
    rf"<(?P<tool>{_TOOL})>(?=\s*+(?:<|\Z))",
    rf"<(?P<plain>final_answer|attempt_completion|{CHECKLIST})>",
    r"<(?P<wrapper>tool_call|function_calls)>(?=\s*+(?:[<{]|\w++\s*+<|\Z))",
)
_REASONING_TAG = re.compile(rf"<(?<![`'\"]<)(/?){_REASONING}>")
_TOOL_OPENING = re.compile(rf"<({_TOOL})>(?=\s*+<)")
_PARAMETER = re.compile(r"<(\w{1,40})>")
# These hold files and answers, in which their own closing tag may stand.
_FREE_TEXTS = ("content", "diff", "args", "result", "response")
_FUNCTION = re.compile(r'<(?:function=|invoke name=")([\w.-]{1,100})"?>')
_NAMED_PARAMETER = re.compile(
    r'<parameter(?:=| name=")(\w{1,40})"?>(.*?)(?:</parameter>|\Z)', re.DOTALL
)
_TOOL_BLOCK = re.compile(r"\s*+```tool\s++TOOL_NAME: *+(\S++)")
_BLOCK_ARGUMENT = re.compile(r"\nBEGIN_ARG: *+(\w++)(.*?)(?:\nEND_ARG|\Z)", re.DOTALL)


class WrittenCalls(NamedTuple):
    prose: list[str]  # the stretches of text around the calls and the reasoning
    calls: list[Call]


def read_written(text: str) -> WrittenCalls:
    if "<" not in text and "THINK]" not in text and "TOOL_NAME:" not in text:
        return WrittenCalls([text], [])
    reader = _Reader("\n" + text[_answer_start(text) :])
    prose = []
    calls = []
    position = 1
    for span in scan(reader.text, _MARKS, reader.claim):
        if span.kind == "wrapper":
            calls += reader.calls_at.get(span.start, [])
        elif call := _block_call(reader.text, span):
            calls.append(call)
        else:
            continue
        prose.append(reader.text[position : span.start])
        position = span.end
    prose.append(reader.text[position:])
    return WrittenCalls(prose, calls)


def _answer_start(text: str) -> int:
    """Some chat templates open the reasoning themselves, so the reply holds only its end tag."""
    tag = _REASONING_TAG.search(text)
    if tag is None or not tag[1]:
        return 0
    before = text[: tag.start()]
    after = text[tag.end() :]
    if before.count("```") % 2 == 1 and "```" in after:
        return 0  # it stands in a code block
    calls = _TOOL_OPENING.findall(before)
    if calls and calls.count(calls[-1]) > before.count(f"</{calls[-1]}>"):
        return 0  # it stands in a file that is being written
    return tag.end()


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.calls_at: dict[int, list[Call]] = {}
        self._never_closed: set[str] = set()

    def claim(self, mark: re.Match[str]) -> Span | None:
        kind = mark.lastgroup or ""
        name = mark[kind]
        closing = "[/THINK]" if kind == "bracket" else f"</{name}>"
        close = -1 if closing in self._never_closed else self.text.find(closing, mark.end())
        cut_off = close < 0
        if cut_off:
            self._never_closed.add(closing)
            if kind not in ("tool", "wrapper") and self.text[mark.start() - 1] != "\n":
                return None  # a sentence that names the tag
            close = len(self.text)
        body = self.text[mark.end() : close]
        if kind == "wrapper":
            self.calls_at[mark.start()] = _wrapped_calls(body)
        elif kind in ("tool", "plain"):
            self.calls_at[mark.start()] = [Call(name, _tagged_arguments(name, body), "", cut_off)]
        return Span("wrapper", mark.start(), min(close + len(closing), len(self.text)))


def _tagged_arguments(tool: str, body: str) -> dict[str, str]:
    if tool == CHECKLIST:
        return {CHECKLIST: body}
    if not body.lstrip().startswith("<"):
        return {"text": body.strip()}
    arguments: dict[str, str] = {}
    position = 0
    while opening := _PARAMETER.search(body, position):
        name = opening[1]
        find = body.rfind if name in _FREE_TEXTS else body.find
        position = find(f"</{name}>", opening.end())
        if position < 0:
            position = len(body)
        arguments.setdefault(name, body[opening.end() : position].strip())
    return arguments


def _wrapped_calls(body: str) -> list[Call]:
    """One call as JSON, or several as `<function=name>` or `<invoke name="name">`."""
    if fields := LazyObject(body):
        return [Call(fields.text("name"), fields.get("arguments", "parameters"))]
    pieces = _FUNCTION.split(body)
    calls = []
    for name, inner in zip(pieces[1::2], pieces[2::2], strict=True):
        arguments = {key: value.strip() for key, value in _NAMED_PARAMETER.findall(inner)}
        is_closed = "</function>" in inner or "</invoke>" in inner
        calls.append(Call(name, arguments, cut_off=not is_closed))
    return calls or [Call("", None, cut_off=True)]


def _block_call(text: str, span: Span) -> Call | None:
    opening = _TOOL_BLOCK.match(text, span.start, span.end)
    if opening is None:
        return None
    pairs = _BLOCK_ARGUMENT.findall(text, opening.end(), span.end)
    arguments = {name: value.strip().strip('"') for name, value in pairs}
    return Call(opening[1], arguments, cut_off=span.kind == "unclosed")
