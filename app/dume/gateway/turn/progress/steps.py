"""An agent's calls, each with its result.

A result gives only a task's id, and whether the call failed: whatever else it says may come from a
page or a file.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dume.gateway.turn.progress.tools import Kind, kind_of
from dume.wire.calls import Call, LazyObject, calls_in
from dume.wire.edit_blocks import Format, read_edits
from dume.wire.prompt import Item, tool_results
from dume.wire.written_calls import read_written

# A result says at its start that the call failed. Further on, it may quote the file.
_RESULT_HEAD = 600
_RESULT_LABEL = re.compile(
    r"\s*+(?:\[(\w++)[^\n]{0,500}?\] Result:|Tool output for (\S++) tool call:)"
)
_ECHO = re.compile(r"\n|[Ss]uccessfully|\[[{\"]")  # what follows may repeat the call's words
_FAILED = re.compile(
    r"(?i)(?:<\w*error>|\[?\w*(?:error|exception)\b(?![./])|traceback|skipping tool"
    r"|(?:invalid|unsupported|cannot|could not|couldn't|unable|you must) |found (?:\d+|multiple) "
    r"|no (?:changes|replacement|match|such)"
    r"|the user (?:doesn't want|has specified a rule)|file has (?:not been read|been modified)"
    r"|oldstring )"
)
_FAILURE_WORD = re.compile(
    r"(?i) (?:failed|denied|rejected|refused|declined|aborted|cancell?ed|interrupted|blocked"
    r"|not (?:found|executed|allowed|permitted|applied)|does not exist|invalid arguments)"
    r"(?=[ :,!\]]|\.?\Z|\. )"
)
_BAD_EXIT = re.compile(r"(?:Exit code:?|Process exited with code) -?[1-9]")
_PATCH_APPLIED = "Success. Updated the following files"
_AIDER_REFUSES = re.compile(r"# \d+ SEARCH/REPLACE blocks? failed|UnifiedDiffNo")
_AIDER_MISSES = re.compile(
    r"(?m)^## SearchReplaceNoExactMatch: .* lines in (.+)"
    r"|^UnifiedDiffNo.*\n\n(\S+) (?:does not contain|contains multiple)"
)


@dataclass(slots=True)
class Step:
    """A call, with its result once the client has sent one."""

    call: Call
    kind: Kind
    result: Sequence[str] = ()  # its texts
    is_refused: bool = False  # known from outside the result's text
    is_pending: bool = False  # the client has yet to run it, and may refuse

    @property
    def result_text(self) -> str:
        texts = list(self.result)
        if label := texts and _RESULT_LABEL.match(texts[0]):
            texts[0] = texts[0][label.end() :]
        return next((text.lstrip() for text in texts if text and not text.isspace()), "")

    @property
    def took_effect(self) -> bool:
        if self.call.cut_off or self.is_pending:
            return False
        text = self.result_text
        if self.kind == "shell" and _PATCH_APPLIED in text[:_RESULT_HEAD]:
            return True  # whatever became of the commands after it
        return not (self.is_refused or _tells_of_failure(text))


def step_of(call: Call) -> Step:
    return Step(call, kind_of(call))


def steps_in(items: list[Item], formats: list[Format]) -> list[Step]:
    steps: list[Step] = []
    waiting: dict[str, Step] = {}  # some servers use the same ids in every reply
    written: list[Step] = []
    for item in items:
        if item.role == "assistant":
            written = written_steps("".join(item.texts), formats)
            steps += written
            for call in calls_in(item):
                steps.append(step_of(call))
                waiting[call.id] = steps[-1]
        elif item.role != "instructions":
            for call_id, result, texts in tool_results(item):
                if isinstance(call_id, str) and (step := waiting.pop(call_id, None)):
                    step.result = texts
                    step.is_refused = (
                        bool(result.get("is_error")) or result.get("status") == "failed"
                    )
            if written:
                _take_written_results(written, item.texts)
                written = []
    return steps


def written_steps(text: str, formats: list[Format]) -> list[Step]:
    if not text:
        return []
    written = read_written(text)
    steps = [step_of(call) for call in written.calls]
    for prose in written.prose:
        paths = read_edits(prose, formats).paths
        steps += (Step(Call("", {"path": path}), "edit") for path in paths)
    return steps


def _take_written_results(steps: list[Step], texts: list[str]) -> None:
    """A call that was written as text has no id. The next message names its tool, or its file."""
    if texts and _AIDER_REFUSES.match(texts[0]):
        missed = Counter("".join(paths).strip() for paths in _AIDER_MISSES.findall(texts[0]))
        for step in steps:
            path = LazyObject(step.call.arguments).text("path")
            step.is_refused = missed[path] > 0
            missed[path] -= 1
        return
    results: dict[str, list[list[str]]] = {}
    for at in reversed(range(len(texts))):
        if label := _RESULT_LABEL.match(texts[at]):
            results.setdefault(label[1] or label[2], []).append(texts[at : at + 2])
    for step in steps if results else ():
        if own := results.get(step.call.name):
            step.result = own.pop()
        else:
            step.is_refused = True  # Cline runs only the first call of a reply


def _tells_of_failure(result: str) -> bool:
    if result.startswith("{") and (fields := LazyObject(result)):
        exit_code = LazyObject(fields.get("metadata")).get("exitcode") or fields.get("exitcode")
        if exit_code or fields.get("error", "iserror") or fields.get("success", "ok") is False:
            return True
        return fields.text("status") in ("denied", "rejected", "error", "failed")
    head = result[:_RESULT_HEAD]
    verdict = _ECHO.split(head, maxsplit=1)[0].rstrip()
    if _FAILED.match(verdict) or _FAILURE_WORD.search(" " + verdict):
        return True
    return _BAD_EXIT.search(head.partition("Output:")[0], 0, 120) is not None
