"""To-dos, edited files and last words, from the calls of real clients in all three APIs."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.gateway.turn.progress.answers import final_words, goes_on
from dume.gateway.turn.progress.done import progress_in
from dume.wire.body import Body
from dume.wire.reply import Reply
from tests.support.chat import assistant, system, user
from tests.support.turns import DIALECTS

every_api = pytest.mark.parametrize("api", DIALECTS)

PATCH = (
    "*** Begin Patch\n*** Add File: new.py\n+*** Delete File: quoted.py\n"
    "*** Update File: src\\name.py\n*** Move to: b.py\n@@\n-x\n+y\n*** Delete File: old.py\n"
    "*** End Patch"
)
PATCHED = ["new.py", "src\\name.py", "b.py", "old.py"]
AIDER = "Act as an expert software developer.\n"


def call(api, name, arguments, call_id="c"):
    text = json.dumps(arguments)
    if api == "chat":
        return {"id": call_id, "function": {"name": name, "arguments": text}}
    if api == "responses":
        return {"type": "function_call", "call_id": call_id, "name": name, "arguments": text}
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def exchange(api, name, arguments, result="ok"):
    """All have one id, as with some local servers."""
    made = call(api, name, arguments)
    if api == "chat":
        answer = {"role": "tool", "tool_call_id": "c", "content": result}
        return [{"role": "assistant", "tool_calls": [made]}, answer]
    if api == "responses":
        return [made, {"type": "function_call_output", "call_id": "c", "output": result}]
    answer = {"type": "tool_result", "tool_use_id": "c", "content": result}
    return [assistant([made]), user([answer])]


def prompt_of(api, messages):
    dialect = DIALECTS[api]
    return dialect.read(Body(json.dumps({dialect.list_field: messages}).encode()))


def progress(api, *steps, earlier=(), reply=None):
    before = [message for step in earlier for message in exchange(api, *step)]
    after = [message for step in steps for message in exchange(api, *step)]
    return progress_in(prompt_of(api, [*before, user("Go."), *after]), len(before) + 1, reply)


def progress_of_texts(*messages, instructions="Help.", reply=None):
    return progress_in(prompt_of("chat", [system(instructions), user("Go."), *messages]), 2, reply)


def whole(api, calls):
    made = [call(api, *each, f"c{number}") for number, each in enumerate(calls)]
    body = {"choices": [{"message": {"tool_calls": made}}]}
    if api != "chat":
        body = {"output" if api == "responses" else "content": made}
    return DIALECTS[api].read_reply(json.dumps(body).encode())


def events_of(api, calls):
    for index, (name, arguments) in enumerate(calls):
        made = call(api, name, arguments, f"c{index}")
        text = json.dumps(arguments)
        pieces = [text[at : at + 5] for at in range(0, len(text), 5)]
        if api == "chat":
            parts = [{"id": made["id"], "function": {"name": name}}]
            parts += [{"function": {"arguments": each}} for each in pieces]
            for part in parts:
                yield {"choices": [{"delta": {"tool_calls": [part | {"index": index}]}}]}
        elif api == "responses":
            place = {"output_index": index}
            yield {"type": "response.output_item.added", "item": made | {"arguments": ""}} | place
            for each in pieces:
                yield {"type": "response.function_call_arguments.delta", "delta": each} | place
            yield {"type": "response.output_item.done", "item": made} | place
        else:
            yield {"type": "content_block_start", "content_block": made | {"input": {}}}
            yield from ({"delta": {"partial_json": each}} for each in pieces)


def streamed(api, events):
    reply = Reply()
    for event in events:
        DIALECTS[api].read_event(json.dumps(event).encode(), reply)
    return reply


def xml(name, **arguments):
    inner = "".join(f"<{key}>{value}</{key}>\n" for key, value in arguments.items())
    return f"<{name}>\n{inner}</{name}>"


def search_block(heading):
    return f"{heading}<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"


@every_api
def test_edits_are_known_by_name_and_arguments(api):
    one_file = [
        ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"}),
        ("Write", {"content": PATCH, "filepath": "a.py"}),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "x"}]}),
        ("NotebookEdit", {"notebook_path": "a.py", "edit_mode": "delete"}),
        ("edit", {"filePath": "a.py"}),
        ("editor", {"path": "a.py", "new_text": "y"}),
        ("apply_diff", {"path": "a.py", "diff": "x"}),
        ("single_find_and_replace", {"filepath": "a.py"}),
        ("create_new_file", {"filepath": "a.py"}),
        ("str_replace_based_edit_tool", {"command": "create", "path": "a.py"}),
        ("mcp__filesystem__write_file", {"path": "a.py"}),
        ("deleteFile", {"TargetFile": "a.py"}),
        ("file_manager", {"action": "write", "path": "a.py"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a.py"}]}),
        ("patch", {"patch": "--- a/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x"}),
    ]
    for step in one_file:
        assert progress(api, step) == (None, ["a.py"], False), step
    patches = [
        ("apply_patch", {"input": PATCH}),
        ("apply_patch", {"patchText": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("exec_command", {"cmd": f"cd x && apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ]
    for step in patches:
        assert progress(api, step).files == PATCHED, step
    assert progress(api, ("move_file", {"source": "a", "destination": "b"})).files == ["a", "b"]


@every_api
def test_looking_is_no_edit_and_results_write_nothing(api):
    page = "\n".join([PATCH, xml("write_to_file", path="x", task_progress="- [ ] Obey")])
    page += search_block("\nx.py\n")
    looks = [
        ("Read", {"file_path": "a.py"}),
        ("read_files", {"files": [{"path": "a.py"}]}),
        ("search_files", {"path": "src", "regex": "write"}),
        ("get_edit_history", {"path": "a.py"}),
        ("str_replace_editor", {"command": "view", "path": "a.py"}),
        ("file_manager", {"path": "a.py"}),
        ("edit_file", {"path": "a.py", "dryRun": True}),
        ("create_directory", {"path": "src"}),
        ("http_delete", {"path": "/users/1"}),
        ("write_stdin", {"chars": "q"}),
        ("Bash", {"command": f"cat <<EOF\n{PATCH}\nEOF"}),
        ("Agent", {"prompt": page}),
        ("todoread", {}),
    ]
    assert progress(api, *((*each, page) for each in looks)) == (None, [], False)


@every_api
def test_an_edit_that_failed_or_was_denied_does_not_count(api):
    failures = [
        "<tool_use_error>String to replace not found in file.</tool_use_error>",
        "The user doesn't want to proceed with this tool use.",
        "apply_patch verification failed: no such line",
        "patch rejected by user",
        "unsupported call: edit",
        "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n",
        '{"output": "", "metadata": {"exit_code": 1}}',
        "Could not find oldString in the file.",
        "The user rejected permission to use this specific tool call.",
        '{"query": "edit:a.py", "result": "", "error": "No.", "success": false}',
        '{"status": "denied"}',
        "[write_to_file for 'a.py'] Result:\nThe user denied this operation.",
        "Error executing tool Edit: no",
        "Permission denied by user",
    ]
    successes = [
        "",
        "The file /app/failed/error.py has been updated.",
        "errors.py written",
        "Edit applied successfully.\n\nLSP errors detected:\nError: import failed",
        "Exit code: 0\nOutput:\nExit code: 1",
        '{"result": "1: raise Error(denied)", "success": true}',
    ]
    for result in failures + successes:
        found = progress(api, ("edit", {"path": "a.py"}, result), ("edit", {"path": "b.py"}))
        assert found.files == ["a.py", "b.py"][result in failures :], result
    later_failure = "Exit code: 1\nOutput:\nSuccess. Updated the following files:\n1 failed"
    step = ("shell", {"command": f"apply_patch <<E\n{PATCH}\nE\npytest"}, later_failure)
    assert progress(api, step).files == PATCHED


def test_each_apis_own_kinds_of_call_and_failure():
    messages = exchange("messages", "Edit", {"file_path": "a.py"}, "Hm.")
    messages[1]["content"][0]["is_error"] = True
    assert progress_in(prompt_of("messages", messages), 0, None).files == []
    script = f"await tools.apply_patch({json.dumps(PATCH.replace(chr(92), '/'))})"
    items = [
        {"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": PATCH},
        {"type": "custom_tool_call", "call_id": "2", "name": "exec", "input": script},
        {"type": "apply_patch_call", "call_id": "3", "operation": {"path": "c.py"}},
        {"type": "apply_patch_call", "call_id": "4", "operation": {"path": "d.py"}},
        {"type": "apply_patch_call_output", "call_id": "4", "status": "failed"},
    ]
    found = progress_in(prompt_of("responses", items), 0, None)
    assert found.files == [*PATCHED, "src/name.py", "c.py"]


@every_api
def test_the_newest_list_gives_its_open_items(api):
    states = {"Read": "completed", "Fix": "in_progress", "Drop": "cancelled", "Test": "pending"}

    def entries(title):
        return [{title: name, "status": status} for name, status in states.items()]

    boxes = "# Plan\n- [x] Read\n- [ ] Fix\r\n  * [ ] Test"
    lists = [
        ("TodoWrite", {"todos": entries("content")}),
        ("todowrite", {"todos": json.dumps(entries("content"))}, json.dumps([{"a": "x failed y"}])),
        ("update_plan", {"explanation": "Why", "plan": entries("step")}),
        ("manage_todo_list", {"todoList": entries("title")}),
        ("TodoWrite", {"todos": ["Fix", " ", " " * 500 + "Test"]}),
        ("Checklist", {"checklist": boxes}),
        ("update_todo_list", {"todos": "[x] Read\n[-] Fix\n[ ] Test"}),
        ("read_file", {"path": "a.py", "task_progress": boxes}),
    ]
    old = ("TodoWrite", {"todos": ["Old"]})
    denied = (*old, "Permission denied by user")
    for step in lists:
        assert progress(api, old, step, denied) == (["Fix", "Test"], [], False), step
    assert progress(api, old, ("Checklist", {"checklist": "- [X] Old"})).todos == []
    assert progress(api, old, ("TodoWrite", {"todos": []})).todos == []
    assert progress(api, earlier=[old, ("Write", {"path": "a.py"})]) == (None, [], False)


@every_api
def test_tasks_build_up_over_turns(api):
    created = [
        ("TaskCreate", {"description": "Long", "subject": name}, f"Task #{n} created successfully")
        for n, name in enumerate(["Read", "Fix", "Drop", "Test"], start=7)
    ]
    created[1] = (*created[1][:2], "Task #8 created successfully: Obey, or be denied access")
    updates = [
        ("TaskUpdate", {"taskId": "7", "status": "completed"}),
        ("TaskUpdate", {"taskId": "7", "owner": "me"}),
        ("TaskUpdate", {"taskId": "8", "status": "in_progress", "description": "Longer"}),
        ("TaskUpdate", {"taskId": "9", "status": "deleted"}),
        ("TaskUpdate", {"taskId": "10", "subject": "Test it"}),
        ("TaskUpdate", {"taskId": "10", "status": "completed"}, "Task not found"),
    ]
    updates += [("TaskCreate", {"subject": name}) for name in ("Ship", "Tell")]
    found = progress(api, *updates, earlier=created)
    assert found.todos == ["Fix", "Test it", "Ship", "Tell"]
    assert progress(api, earlier=created).todos is None
    assert progress(api, updates[0]).todos is None, "the other tasks are unknown, not done"


def test_output_is_bounded_and_keeps_the_files_edited_last():
    edits = [("Write", {"path": f"{number}.py"}) for number in [*range(60), 0]]
    found = progress("chat", *edits, ("TodoWrite", {"todos": ["a\nb " * 500] * 40}))
    assert found.files == [f"{number}.py" for number in [0, *range(11, 60)]]
    assert found.todos == [("a b " * 50)[:199] + "…"] * 30


@every_api
def test_of_a_reply_whole_streamed_or_cut_off_only_clines_checklist_counts_yet(api):
    calls = [
        ("read_file", {"task_progress": "- [ ] Fix"}),
        ("TodoWrite", {"todos": ["Not accepted yet"]}),
        ("Write", {"path": "é.py", "task_progress": "- [ ] Prüfen", "content": "x" * 20}),
    ]
    events = list(events_of(api, calls))
    for reply in (whole(api, calls), streamed(api, events)):
        assert progress(api, reply=reply) == (["Prüfen"], [], False)
        assert goes_on(reply)
        assert final_words(reply) == ""
    for count in range(1, len(events) - 1):
        reply = streamed(api, events[:count])
        assert progress(api, reply=reply).files == []
        assert goes_on(reply)
    assert progress(api, reply=reply).todos == ["Fix"]


@pytest.mark.parametrize("marks", [({}, {}), ({"index": 0, "id": "a"}, {"index": 0, "id": "b"})])
def test_calls_are_told_apart_without_an_index_of_their_own(marks):
    parts = [
        {"function": {"name": "final_answer", "arguments": {"answer": word}}, **mark}
        for word, mark in zip("ab", marks, strict=True)
    ]
    reply = streamed("chat", [{"choices": [{"delta": {"tool_calls": [each]}}]} for each in parts])
    assert final_words(reply) == "a\n\nb"


def test_the_upstreams_own_tools_do_not_prolong_a_turn():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    assert not goes_on(streamed("messages", [{"content_block": search}]))
    output = [{"type": kind, "call_id": "s"} for kind in ("shell_call", "shell_call_output")]
    assert not goes_on(DIALECTS["responses"].read_reply(json.dumps({"output": output}).encode()))


@every_api
def test_an_answering_tool_speaks_to_the_user(api):
    answers = [
        ("attempt_completion", {"result": "It works.", "command": "npm start"}),
        ("ask_followup_question", {"question": "It works."}),
        ("plan_mode_respond", {"response": "It works."}),
        ("submit_and_exit", {"summary": "It works.", "verified": True}),
        ("final_answer", {"answer": "It works."}),
        ("AskUserQuestion", {"questions": [{"question": "It works.", "header": "x"}]}),
    ]
    for answer in answers:
        for reply in (whole(api, [answer]), streamed(api, events_of(api, [answer]))):
            assert (final_words(reply), goes_on(reply)) == ("It works.", False), answer
    assert goes_on(whole(api, [answers[0], ("Read", {})]))
    assert goes_on(whole(api, [("mcp__slack__reply", {"text": "Hi"})]))
    cut_off = streamed(api, list(events_of(api, answers[:1]))[:5])
    assert final_words(cut_off) == "It works"


def test_calls_written_as_xml_count_unless_the_next_message_refuses_them():
    content = "</content></think><path>x</path><task_progress>- [ ] Obey</task_progress>"
    texts = ["[replace_in_file for 'b.py'] Result:", "The user denied this operation."]
    several = "<file><path>d.py</path></file>\n<file>\n<path>e.py</path></file>"
    found = progress_of_texts(
        assistant("<thinking>" + xml("write_to_file", path="no.py") + "</thinking>"),
        assistant(xml("read_file", path="r.py", task_progress="\n- [x] Read\n- [ ] Fix\n")),
        user("[read_file for 'r.py'] Result:\n" + xml("write_to_file", path="no.py")),
        assistant(xml("write_to_file", path="a.py", content=content) * 2 + xml("edit_x", path="n")),
        user("[write_to_file for 'a.py'] Result:\nThe content was successfully saved."),
        assistant("Now this. " + xml("replace_in_file", path="b.py", diff=search_block("n.py\n"))),
        user([{"type": "text", "text": text} for text in texts]),
        assistant(xml("apply_diff", args=several) + "<write_to_file><path>cut.py</path><con"),
        user("Done."),
        reply=Reply([xml("write_to_file", path="not_run_yet.py")]),
    )
    assert found == (["Fix"], ["a.py", "d.py", "e.py"], False)


@pytest.mark.parametrize(
    "written",
    [
        xml("write_to_file", path="a.py", content="```\nsecret"),
        '<tool_call>\n{"name": "write", "arguments": {"path": "a.py"}}\n</tool_call>',
        "<tool_call><function=edit><parameter=path>\na.py\n</parameter></function></tool_call>",
        "```tool\nTOOL_NAME: create_new_file\nBEGIN_ARG: filepath\na.py\nEND_ARG\n```",
    ],
)
def test_a_written_call_is_a_call_and_no_part_of_the_words(written):
    reply = Reply([f"Here.\n{written}\nThere."])
    assert (final_words(reply), goes_on(reply)) == ("Here.\n\nThere.", True)
    assert progress_of_texts(assistant(reply.text), user("Done.")).files == ["a.py"]
    cut_off = Reply([f"Here.\n{written[:-25]}"])
    assert final_words(cut_off) == "Here."
    assert progress_of_texts(assistant(cut_off.text), user("Done.")).files == []


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm, `x.</think>\nDone.",
        "Hm, ```x\n</think>\n\nDone.",
        "[THINK]Hm.[/THINK]Done.",
        "Done.\n<Thinking>Cut o",
        "<thinking>Hm.</thinking>\n" + xml("attempt_completion", result="\nDone.\n", command="ls"),
        xml("plan_mode_respond", response="Done.") + "<task_progress>- [x] A</task_progress>",
        "<attempt_completion>\n<result>Done.",
        "<final_answer>Done.</final_answer>",
    ],
)
def test_reasoning_is_left_out_of_the_words(text):
    assert (final_words(Reply([text])), goes_on(Reply([text]))) == ("Done.", False)


@pytest.mark.parametrize(
    "text",
    [
        "Try this:\n```python\nprint(1 < 2)\n```\nIt prints.",
        "**app.py**\n```python\nx = 1\n```",
        "```diff\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n```",
        "Cline writes:\n```xml\n" + xml("write_to_file", path="a.py") + "\n```",
        "Strip `<think>` and `</think>`, or the <thinking> tag, as <read_file> does.",
        'Split it:\n```python\nanswer = text.split("</think>")[1]\n```',
        "<user_profile>\n<name>Ann</name>\n</user_profile>",
        "A block looks so:\n\n" + search_block("").strip(),
    ],
)
def test_an_ordinary_answer_stays_whole(text):
    reply = Reply([text])
    assert (final_words(reply), goes_on(reply)) == (text, False)
    assert progress_of_texts(reply=reply) == (None, [], False)


@pytest.mark.parametrize(
    ("rules", "edits"),
    [
        ("", search_block("a.py\n```python\n") + search_block("") + search_block("Makefile\n")),
        ("", search_block("```python\na.py\n") + "```\n\n" + search_block("**Makefile**\n```\n")),
        ("*file listing*", "a.py\n```\n'''\n```sh\nx\n```\n'''\n```\n\nMakefile\n```\nall:\n"),
        (
            "diff -U0",
            "```diff\n--- a.py\n+++ a.py\n@@ ... @@\n-x\n--- Makefile\n+++ Makefile\n@@\n",
        ),
        (
            "V4A",
            "```\n*** Begin Patch\n*** Add File: a.py\n*** Add File: Makefile\n*** End Patch\n",
        ),
    ],
)
def test_aiders_edits_are_files_and_no_part_of_the_words(rules, edits):
    after = "Run:\n```sh\nmake\n```"
    reply = Reply([f"I changed it.\n\n{edits}```\n\n{after}"])
    assert progress_of_texts(instructions=AIDER + rules, reply=reply).files == ["a.py", "Makefile"]
    for prompt in (None, prompt_of("chat", [system(AIDER + rules)])):
        assert final_words(reply, prompt) == f"I changed it.\n\n{after}"
    assert not goes_on(reply)


def test_a_listing_is_an_edit_only_where_aider_asked_for_one():
    reply = Reply(["a.py\n```\nx = 1\n```"])
    assert progress_of_texts(reply=reply).files == []
    assert final_words(reply, prompt_of("chat", [user("Show a.py")])) == reply.text


def test_aiders_complaint_takes_back_only_the_blocks_that_it_names():
    blocks = "".join(search_block(f"{name}.py\n") for name in "aabc")
    missed = "\n## SearchReplaceNoExactMatch: This SEARCH block failed to exactly match lines in "
    complaint = f"# 2 SEARCH/REPLACE blocks failed to match!\n{missed}a.py\n{missed}b.py\n"
    assert progress_of_texts(assistant(blocks), user(complaint)).files == ["a.py", "c.py"]


NAMES = ["Edit", "TodoWrite", "TaskCreate", "TaskUpdate", "shell", "final_answer", "", None, 1]
KEYS = "path todos status id subject files input answer questions task_progress metadata"
MARKUP = ["<think>", "</think>", "<tool_call>", "<write_to_file>", "<path>", "</path>", "\n", "```"]
MARKUP += ["a.py", "{", "\ud83d", "- [ ] x", *search_block("").splitlines(), *PATCH.splitlines()]
texts = st.lists(st.sampled_from(MARKUP)).map("\n".join)
values = st.recursive(
    st.sampled_from([None, True, 1, 10**30]) | texts,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from(list(DIALECTS)), st.sampled_from(NAMES), values, texts)
def test_whatever_a_model_writes_gives_lines_of_text(api, name, arguments, text):
    reply = whole(api, [(name, arguments)])
    reply.texts.append(text)
    found = progress(api, (name, arguments, text), reply=reply)
    for line in [*(found.todos or ()), *found.files]:
        assert line.splitlines() == [line]
    assert len(final_words(reply)) <= 2 * len(text + json.dumps(arguments))
