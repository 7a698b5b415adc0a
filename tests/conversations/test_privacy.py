"""`dume: private` and `<private>`, however they are written and whatever the client cuts."""

import re

import pytest

from tests.support import chat
from tests.support.apis import RESPONSES
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.minds import answering
from tests.support.remembering import said, tell
from tests.support.replies import json_reply

SECRET = "My code is mallard."
REPEATS = "So, mallard.\ndume: remember The code is mallard"


def everything(entity):
    told = [entity.get(f"/api/{path}") for path in ("requests", "bin")]
    return str(told) + Cli(entity.gateway.home)("export", "--entity", entity.name).out


def chain(entity, upstream, *exchanges):
    link = {}
    for number, (words, reply) in enumerate(exchanges):
        upstream.script(RESPONSES.says(reply, name=f"r{number}"))
        entity.post(RESPONSES.path, json={"model": "mock", "input": words, **link})
        link = {"previous_response_id": f"r{number}"}


def test_no_form_of_a_span_is_stored(entity, upstream):
    forms = [
        "dume: remember My code is <private>mallard</private>",
        "dume: set code=<private>mallard</private>",
        "Keep 1.\n<private>\ndume: rule Say mallard",
        "Keep 2. <private>a <private>b</private> mallard</private>",
        "<private>a <private>b</private> mallard",
        'Keep 3. <private reason="x">mallard',
        "Keep 4. < private >mallard</ private >",
        "Keep 5. ＜private＞mallard＜/private＞",
        "Keep 6.\n> <private>\n\nI am allergic to mallard.",
        "<b><private></b> I love mallard. </private> Keep 7.",
        "&lt;private&gt;mallard&LT;/private&GT; Keep 8.",
    ]
    for words in forms:
        tell(entity, upstream, (words, "So, mallard."), ("Go on.", "Still mallard."))
    stored = everything(entity)
    assert "mallard" not in stored and all(f"Keep {n}." in stored for n in range(1, 9))


def test_a_placeholder_opens_no_span(entity, upstream):
    tell(entity, upstream, words := "Run ssh -i <private key> on the host.")
    assert said(entity) == [(words, "Noted.")]


@pytest.mark.parametrize("before", [[], [("Plan the harbour.", "Planned.")]])
def test_a_chain_remembers_that_it_had_a_span(before, entity, upstream):
    chain(entity, upstream, *before, ("<private>mallard</private>", "OK"), ("Say it.", REPEATS))
    assert said(entity) == [*before, ("Say it.", "")]
    assert "The code is" not in Cli(entity.gateway.home).ok("export", "--entity", entity.name)


@pytest.mark.parametrize("words", [f"dume: private, {SECRET}", f"{SECRET} dume: private"])
def test_what_is_nearly_the_directive_keeps_the_conversation_out(words, entity, upstream):
    assert "line of its own" in entity.chat(words).headers["x-dume-rejected"]
    tell(entity, upstream, words, SECRET)
    tell(entity, upstream, question := "What does dume: private do?")
    assert said(entity) == [(question, "Noted.")]


@pytest.mark.parametrize("greeting", ["Hello.", "Good day."])
@pytest.mark.parametrize("is_older", [True, False])
def test_another_conversation_that_opens_alike_is_spared(greeting, is_older, entity, upstream):
    other = [("Hi", greeting), "Plan the harbour.", "Add a crane."]
    if not is_older:
        tell(entity, upstream, *other)
    history = tell(entity, upstream, ("Hi", "Hello."), SECRET)
    if is_older:
        tell(entity, upstream, *other)
    entity.chat(*history, "dume: private").raise_for_status()
    assert [words for words, _ in said(entity) if words != "Hi"] == other[1:]
    assert (("Hi", "Good day.") in said(entity)) == (greeting == "Good day.")


@pytest.mark.parametrize("edited", [[], ["Keep it low in salt."]])
def test_it_names_what_may_be_a_message_that_was_edited_away(edited, entity, upstream):
    history = tell(entity, upstream, ("Plan my meals.", "Any limits?"), SECRET)[:2]
    for words in edited:
        upstream.script(chat.says("Noted."))
        entity.chat(*history, words).raise_for_status()
        history += [words, chat.assistant("Noted.")]
    entity.chat(*history, "dume: private").raise_for_status()
    command = re.search(r"run: dume (forget --ids conv_\w+)", upstream.last.prompt)[1]
    Cli(entity.gateway.home).ok(*command.split(), "--entity", entity.name)
    assert said(entity) == []


SUMMARY = "The user's code is mallard, and they want help with the harbour."


@pytest.mark.parametrize(
    "compacted",
    [
        [f"Context summary: {SUMMARY}", chat.assistant("Ready.")],
        [{"role": "system", "content": f"Be brief.\nSummary so far:\n{SUMMARY}"}],
        [chat.assistant(SUMMARY)],
    ],
)
@pytest.mark.parametrize("as_transcript", [False, True])
def test_it_lasts_where_a_summary_replaces_the_history(compacted, as_transcript, entity, upstream):
    history = tell(entity, upstream, "dume: private", SECRET)
    request = [*history, "Summarize our conversation so far."]
    if as_transcript:
        system = {"role": "system", "content": "Summarize the provided coding session."}
        request = [system, f"[User]: dume: private\n[User]: {SECRET}"]
    upstream.script(chat.says(f"<summary>{SUMMARY}</summary>"))
    entity.chat(*request).raise_for_status()
    entity.chat(*compacted, "My doctor is called Mallard.").raise_for_status()
    tell(entity, upstream, "Plan the harbour.")
    assert said(entity) == [("Plan the harbour.", "Noted.")]


def test_no_reply_is_stored_after_the_summary_of_a_span(entity, upstream):
    tell(entity, upstream, "Use <private>mallard</private>.", ("Summarize all that.", SUMMARY))
    upstream.script(chat.says("It is mallard."))
    entity.chat(SUMMARY, chat.assistant("Ready."), "Say it.").raise_for_status()
    assert ("Say it.", "") in said(entity) and "mallard" not in everything(entity)


def test_a_line_that_a_summary_copied_seals_no_other_conversation(entity, upstream):
    system = {"role": "system", "content": "Run the whole test suite before you commit anything."}
    upstream.script(chat.says(system["content"]))
    entity.chat(system, "dume: private\nSummarize the rules.").raise_for_status()
    upstream.script(chat.says("Noted."))
    entity.chat(system, "Plan the harbour.").raise_for_status()
    assert said(entity) == [("Plan the harbour.", "Noted.")]


def test_the_bin_shows_how_each_turn_began(entity, upstream):
    tell(entity, upstream, "The launch is on May 3.", "The launch party is at noon.")
    entity.chat("dume: forget launch").raise_for_status()
    listed = str(entity.get("/api/bin")["items"])
    assert "is on May 3." in listed and "is at noon." in listed


def test_it_reaches_past_directives_and_into_the_bin(entity, upstream):
    settings = [f"dume: set a{number}=1" for number in range(6)]
    tell(entity, upstream, SECRET, "A walrus.", "dume: forget walrus", *settings, "dume: private")
    assert said(entity) == [] and entity.get("/api/bin")["count"] == 0


def test_it_erases_a_turn_that_failed_and_left_the_history(entity, upstream):
    history = tell(entity, upstream, "Plan the harbour.")
    upstream.script(json_reply({}, 429))
    entity.chat(*history, SECRET)
    entity.chat(*history, "dume: private").raise_for_status()
    assert said(entity) == []


@pytest.mark.parametrize(
    ("first", "stored"), [("dume: private", 0), ("Use <private>mallard</private> here.", 4)]
)
def test_it_lasts_where_a_client_sends_only_the_last_exchange(first, stored, entity, upstream):
    history = []
    for words in (first, "Say it.", "Say it again.", "Once more."):
        upstream.script(chat.says(reply := f"mallard {len(history)}"))
        entity.chat(*history[-2:], words).raise_for_status()
        history += [words, chat.assistant(reply)]
    assert len(said(entity)) == stored and "mallard" not in everything(entity)


def test_with_capture_off_a_private_chain_stays_from_the_judge(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_JUDGE_MODEL": "judge", "DUME_CAPTURE": "false"}).start()
    entity = gateway.entity("default")
    answering(upstream)
    chain(entity, upstream, ("dume: private", "OK"), (SECRET, "OK"), ("I love mallard.", "OK"))
    entity.chat("I keep bees.\n> <private>\n\nI keep a mallard.")
    wait_until(lambda: any(call.json["model"] == "judge" for call in upstream.calls))
    gateway.stop()
    judged = "".join(call.prompt for call in upstream.calls if call.json["model"] == "judge")
    assert "bees" in judged and "mallard" not in judged


@pytest.mark.parametrize(
    "words",
    [
        f"`dume: private` {SECRET}",
        f"`dume: private`\n{SECRET * 40}",
        f"```\ndume: private\n```\n{SECRET}",
        f'"""\ndume: private\n"""\n{SECRET}',
        f'"dume: private" {SECRET}',
        f"{SECRET} `dume: private`",
        "`dume: private`",
    ],
)
def test_the_directive_in_backticks_keeps_it_out_and_says_so(words, entity, upstream):
    assert "without backticks" in entity.chat(words).headers["x-dume-rejected"]
    assert "nothing is stored from here on" in upstream.last.prompt
    tell(entity, upstream, words, SECRET)
    questions = ["What does `dume: private` do?", "A page. " * 80 + "\n`dume: private` erases."]
    tell(entity, upstream, *questions)
    assert [words for words, _ in said(entity)] == questions


def test_another_directive_in_backticks_is_answered_though_text_follows(entity):
    assert "backticks" in entity.chat("`dume: forget walrus`\nThanks.").headers["x-dume-rejected"]
    assert "x-dume-rejected" not in entity.chat("`dume: forget walrus` does what?").headers
