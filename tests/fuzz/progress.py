"""Any reply gives words that stand in it, and to-dos and files within their limits."""

import json

from dume.gateway.routes import CHAT
from dume.gateway.turn.progress.answers import final_words, goes_on
from dume.gateway.turn.progress.done import MAX_FILES, progress_in
from dume.gateway.turn.progress.files import MAX_PATH_CHARACTERS
from dume.gateway.turn.progress.todos import MAX_TODO_CHARACTERS, MAX_TODOS
from dume.wire.body import Body
from dume.wire.edit_blocks import read_edits
from dume.wire.reply import Reply
from dume.wire.written_calls import read_written

PARTS = "\0"  # between a reply, a tool's arguments and its result
WORDS = [PARTS, "\n```\n", "<think>", "</think>", "[THINK]", "<tool_call>", "</tool_call>", "\r\n"]
WORDS += ["<write_to_file>", "</write_to_file>", "<path>", "</path>", "<task_progress>", "\n- [ ] "]
WORDS += ["\n<<<<<<< SEARCH\n", "\n>>>>>>> REPLACE\n", "\n*** Begin Patch\n", "\n*** End Patch\n"]
WORDS += ["\n--- a/x\n+++ b/x\n@@", "\na.py\n", "<source>", "Error: ", "\\ud83d", "\\u0000"]
SEEDS = [
    "<think>So</think>Done.<write_to_file><path>a.py</path><content>x</content></write_to_file>",
    "<attempt_completion><result>Hi</result><task_progress>- [ ] a</task_progress>\0\0[x] Result:",
    '<tool_call>\n{"name": "edit", "arguments": {"path": "a.py"}}\n</tool_call>',
    "<tool_call><function=write><parameter=path>a.py</parameter></function></tool_call>",
    "```tool\nTOOL_NAME: edit_file\nBEGIN_ARG: filepath\na.py\nEND_ARG\n```",
    "a.py\n```\n<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE\n```\nb.py\n```\nz\n```\n",
    "```\n--- a/x.py\n+++ b/x.py\n@@ ... @@\n```\n*** Begin Patch\n*** Add File: c\n*** End Patch",
    '\0{"todos": [{"id": 1, "content": "a", "status": "open"}], "merge": true, "path": "a"}\0ok',
    '\0{"files": [{"path": "a"}, "b"], "subject": "c", "questions": [{}]}\0Task #1 created',
    '\0{"command": ["apply_patch", "*** Begin Patch"]}\0{"metadata": {"exit_code": 1}}',
]
_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate", "edit_file", "shell", "final_answer")
_AIDER = "Act as an expert software developer. *file listing*, diff -U0, V4A"


def prepare(_folder):
    return [seed.encode() for seed in SEEDS], check


def check(data):
    text, arguments, result, *_ = *data.decode(errors="ignore").split(PARTS), "", ""
    for prose in (read_written(text).prose, read_edits(text, ("listing", "diff", "patch")).prose):
        position = 0
        for piece in prose:
            position = text.index(piece, position) + len(piece)
    calls = [{"id": name, "function": {"name": name, "arguments": arguments}} for name in _TOOLS]
    messages = [
        {"role": "system", "content": _AIDER},
        {"role": "assistant", "content": text, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": name, "content": result} for name in _TOOLS),
    ]
    prompt = CHAT.read(Body(json.dumps({"messages": messages}).encode()))
    reply = CHAT.read_reply(json.dumps({"choices": [{"message": messages[1]}]}).encode())
    todos, files, _ = progress_in(prompt, 0, reply)
    assert len(set(files)) == len(files) <= MAX_FILES and len(todos or ()) <= MAX_TODOS
    assert all(0 < len(path) <= MAX_PATH_CHARACTERS and "\n" not in path for path in files)
    assert all(0 < len(todo) <= MAX_TODO_CHARACTERS and "\n" not in todo for todo in todos or ())
    assert goes_on(reply)
    final_words(reply, prompt).encode()
    assert not final_words(Reply([f"<think>{text.replace('</think>', ' ')}</think>"]))
