import json

import pytest

from dume.kinds.memories.decisions import erase_about, list_decisions
from dume.kinds.memories.model import Memory
from dume.learning.judging.job import ReviewJob
from dume.store.spaces import Space
from tests.support import chat
from tests.support.cli import Cli
from tests.support.minds import Mind, answering, idle
from tests.support.replies import json_reply

FACT = {"type": "fact", "importance": "high"}
CHATTER = {"type": "chatter", "importance": "low"}
LISBON, BERLIN = "Tom lives in Lisbon.", "Tom lives in Berlin."


@pytest.fixture
def mind(tmp_path, upstream):
    with Mind(tmp_path, judge_model="small", judge_base_url=upstream.url) as mind:
        yield mind


def review(mind):
    """As a new process would, until nothing is left to do."""
    job = ReviewJob(mind.records, mind.judge, mind.recall.rivals, pause=0)
    for _ in range(20):
        if not job.is_due(idle):
            return
        job.run(idle)
    raise AssertionError("the review never ends")


def outcomes(mind):
    with mind.store.read(mind.tenant) as snapshot:
        return [(each.task, each.outcome) for _, each in list_decisions(snapshot, mind.entity)]


def test_it_fills_in_only_what_the_caller_left_out_and_only_once(mind, upstream):
    answering(upstream, Appraisal=FACT)
    added = mind.add("Maya keeps bees."), mind.add("Use tabs.", type="style")
    added += mind.add("Bo rows.", salience=0.1), mind.add("Ida sings.", type="x", importance=9)
    review(mind)
    labels = [(each.type, each.salience) for each in map(mind.now, added)]
    assert labels == [("fact", 0.6), ("style", 0.6), ("fact", 0.1), ("x", 0.5)]
    head = mind.store.head()
    review(mind)
    assert (len(upstream.calls), mind.store.head()) == (3, head)


def test_a_batch_longer_than_one_turn_is_reviewed_whole(mind, upstream):
    answering(upstream, Appraisal=FACT)
    added = mind.add_all([Memory(f"Event {n}", "episodic") for n in range(40)])
    review(mind)
    assert {mind.now(each).type for each in added} == {"fact"}


def test_chatter_is_archived_unless_it_was_wanted_or_says_something(mind, upstream):
    answering(upstream, Appraisal=CHATTER)
    dropped = [mind.add("Thanks, bye!"), mind.add("Hey Mel!", thread="t", origin="human")]
    kept = [
        mind.add("Hello", pinned=True),
        mind.add("Hi", key="greeting"),
        *(mind.add(f"Okay {'!' * len(by)}{by}", origin=by) for by in ("human", "cli", "mcp")),
        mind.add("Remember this, please.", thread="t"),
        mind.add("Ok, 42."),
        mind.add("Thanks! My daughter is Iris."),
    ]
    review(mind)
    assert {mind.now(each).status for each in dropped} == {"archived"}
    assert list(map(mind.now, kept)) == kept
    mind.write(lambda writer: writer.set_status(mind.now(dropped[0]), "active"))
    review(mind)
    assert mind.now(dropped[0]).status == "active"


@pytest.mark.parametrize(
    ("newer", "at_once", "fields", "status"),
    [
        ("replaces", "one", {}, "superseded"),
        ("replaces", "many", {}, "active"),
        ("adds", "one", {}, "active"),
        ("replaces", "perhaps", {}, "active"),
        ("replaces", "one", {"pinned": True}, "active"),
        ("replaces", "one", {"key": "home"}, "active"),
        ("replaces", "one", {"kind": "episodic"}, "active"),
    ],
)
def test_a_rival_is_retired_only_on_two_answers(mind, upstream, newer, at_once, fields, status):
    answering(upstream, Appraisal=FACT, Relation={"newer": newer}, Coexistence={"at_once": at_once})
    new, old = mind.add(BERLIN), mind.add(LISBON, occurred_at=1e9, **fields)
    review(mind)
    assert (mind.now(old).status, mind.now(new).status) == (status, "active")
    assert mind.now(old).superseded_by == (new.id if status == "superseded" else "")


def test_a_model_that_would_retire_an_allergy_retires_nothing(mind, upstream):
    eager = {"newer": "replaces", "at_once": "one"}
    upstream.standing[chat.PATH] = chat.says(json.dumps(eager))
    for town in ("Lisbon", "Berlin", "Oslo"):
        mind.add(f"Tom lives in {town}.", type="fact", importance=9)
        review(mind)
    assert len(mind.memories(status="active")) == 3
    assert ["allergic" in call.prompt for call in upstream.calls] == [True, True]


def test_an_unfinished_trial_retires_nothing_and_is_not_held_for_ever(mind, upstream):
    for text in (LISBON, BERLIN):
        mind.add(text, type="fact", importance=9)
    review(mind)
    assert len(mind.memories(status="active")) == 2 and len(upstream.calls) == 3


def test_a_failing_judge_is_tried_three_times_and_changes_nothing(mind, upstream):
    upstream.standing[chat.PATH] = json_reply({}, 500)
    memory = mind.add("Maya keeps bees.")
    review(mind)
    assert mind.now(memory) == memory
    assert outcomes(mind) == [("appraise", "failed")] * 3 and len(upstream.calls) == 3


def test_it_rests_after_a_failure(mind, upstream):
    mind.add("Maya keeps bees.")
    job = ReviewJob(mind.records, mind.judge, mind.recall.rivals, pause=60)
    assert job.is_due(idle)
    job.run(idle)
    assert not job.is_due(idle)


def test_a_memory_forgotten_while_the_judge_thinks_leaves_nothing(mind, upstream):
    memory = mind.add("Maya keeps bees.")

    def forget_then_answer(_):
        mind.forget(memory)
        return chat.says(json.dumps(FACT))

    upstream.script(forget_then_answer)
    review(mind)
    assert len(upstream.calls) == 1
    assert not any(b"bees" in (change.value or b"") for change in mind.store.changes(0))


def test_erasing_takes_every_decision_that_quotes_a_memory(mind, upstream):
    answering(upstream, Appraisal=FACT, Relation={"newer": "adds"})
    old, new = mind.add(LISBON), mind.add(BERLIN)
    review(mind)
    assert mind.write(lambda writer: erase_about(writer.draft, mind.entity, [old.id])) == 2
    assert outcomes(mind) == [("appraise", "accepted")]
    mind.write(lambda writer: erase_about(writer.draft, mind.entity, [new.id]))
    with mind.store.read(mind.tenant) as snapshot:
        assert not list(snapshot.scan(Space.DECISION))


def test_decisions_are_exported_redacted_and_in_one_shape(tmp_path, upstream):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    with Mind(tmp_path, judge_model="small", judge_base_url=upstream.url) as mind:
        answering(upstream, Appraisal=FACT)
        upstream.script(chat.says("no idea"))
        memory = mind.add(f"Zoë's token is {secret}")
        review(mind)
    cli, file = Cli(tmp_path), tmp_path / "decisions.jsonl"
    printed = cli.ok("decisions", "export")
    cli.ok("decisions", "export", file)
    assert file.read_text() == printed and secret not in printed + upstream.last.prompt
    assert file.stat().st_mode & 0o777 == 0o600
    failed, accepted = map(json.loads, printed.splitlines())
    columns = ["id", "entity_id", "timestamp", "model", "task", "outcome", "memory_ids", "messages"]
    assert list(failed) == list(accepted) == columns
    assert (failed["outcome"], failed["messages"][2]["content"]) == ("failed", "")
    assert (accepted["entity_id"], accepted["memory_ids"]) == ("default", [memory.id])
    assert json.loads(accepted["messages"][2]["content"]) == FACT
    assert cli.ok("decisions", "export", "--entity", "other") == ""
    assert "Cannot write" in cli("decisions", "export", tmp_path / "no" / "file").err
