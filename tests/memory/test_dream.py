import itertools
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.kinds.memories.model import Memory
from dume.kinds.memories.writer import MemoryWriter
from dume.learning.dream import Dream
from dume.learning.dream_clusters import similar_groups
from dume.learning.dream_job import DreamJob
from dume.learning.dream_plan import plan_dream
from dume.ops.operation import Call
from dume.ops.recall import recall
from dume.recall.ranking.dates import DAY
from dume.records.forget import Forget
from dume.store.contract import tenant_named
from tests.support import chat
from tests.support.changes import Doing, author
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.minds import Mind, answering, idle

HUNG = (
    "Tests hung because the database container was not started.",
    "Forgot to start the database container and the tests hung.",
    "The tests hung until I started the database container.",
)


@pytest.fixture
def mind(tmp_path):
    with Mind(tmp_path) as mind:
        yield mind


def episode(mind, content, days_ago=1, action=None, origin="rest", **fields):
    metadata = {"skill_action": action} if action else {}
    when = time.time() - days_ago * DAY
    new = Memory(content, "episodic", occurred_at=when, metadata=metadata, **fields)

    def save_back_then(edit):
        edit.draft.now = when
        return MemoryWriter.of(edit).add(new)

    return mind.records.commit(
        author(origin, mind.tenant), mind.entity, Doing(save_back_then)
    ).result


def dream(mind, tick=idle):
    return Dream(mind.records, author("dream"), mind.entity, mind.judge, tick).run()


def test_three_episodes_of_a_skill_become_a_lesson_in_the_most_salient_words(mind):
    sources = [episode(mind, f"Note {n}", action="rust::errors", pain=n) for n in (2, 9, 4)]
    for days_ago in (1, 2, 31):
        episode(mind, "Too seldom", days_ago, action="rust::tests")
    [lesson] = dream(mind).lessons
    assert (lesson.kind, lesson.type, lesson.key) == ("procedural", "lesson", "lesson:rust::errors")
    assert (lesson.content, lesson.metadata["cluster"]) == ("Note 9", "rust::errors")
    assert set(lesson.derived_from) == {each.id for each in sources}
    head = mind.store.head()
    assert not dream(mind).lessons and mind.store.head() == head


def test_similar_wording_makes_one_lesson_that_later_episodes_join(mind):
    sources = [episode(mind, text, days_ago=25) for text in HUNG]
    episode(mind, "Lunch with the database vendor went long.")
    [lesson] = dream(mind).lessons
    assert lesson.content in HUNG and set(lesson.derived_from) == {each.id for each in sources}
    later = [episode(mind, text, days_ago=0) for text in HUNG]
    with mind.store.read(mind.tenant) as snapshot:
        [theme] = plan_dream(snapshot, mind.entity, time.time() + 20 * DAY, idle).themes
    assert theme.lesson == lesson and len(theme.episodes) == 3
    [grown] = dream(mind).lessons
    assert grown.id == lesson.id and set(grown.derived_from) == {m.id for m in sources + later}


def test_a_cluster_with_a_lesson_from_a_file_gets_no_second_one(mind):
    mind.add("Theirs", kind="procedural", type="lesson", metadata={"cluster": "ci"})
    for text in HUNG:
        episode(mind, text, action="ci")
    assert not dream(mind).lessons


def test_an_exact_repeat_recurs(mind):
    for _ in range(3):
        assert not dream(mind).lessons
        mind.add(HUNG[0], kind="episodic")
    assert [lesson.content for lesson in dream(mind).lessons] == [HUNG[0]]


@pytest.mark.parametrize(
    ("text", "threads"),
    [
        ("Good morning! Hope you are doing well, great to see you again.", ("", "", "")),
        ("Hey Mel, thanks so much for sharing, that sounds really great!", "abc"),
        ("Which database container did the hanging tests start?", "abc"),
        (HUNG[0], "aaa"),
    ],
)
def test_greetings_questions_and_one_conversation_are_no_lesson(mind, text, threads):
    for days_ago, thread in enumerate(threads):
        episode(mind, text, days_ago, thread=thread)
    assert not dream(mind).lessons


def test_only_faded_episodes_that_nobody_holds_are_archived(mind):
    faded = episode(mind, "Old", 100)
    episode(mind, "Younger", 70)
    episode(mind, "Painful", 100, pain=10, importance=10)
    episode(mind, "Slight but recent", 29, pain=0)
    for fields in ({"pinned": True}, {"key": "k"}, {"thread": "t"}, {"origin": "human"}):
        episode(mind, "Held", 900, **fields)
    mind.add("A fact", occurred_at=0.0)
    assert [each.id for each in dream(mind).archived] == [faded.id]
    assert [each.content for each in mind.memories(status="archived")] == ["Old"]


def test_an_old_event_that_was_saved_today_does_not_fade(mind):
    mind.add("We moved to Oslo", kind="episodic", occurred_at=time.time() - 90 * DAY)
    assert dream(mind).archived == []


def test_an_episode_that_recall_returns_does_not_fade(mind):
    unused = episode(mind, "The pier was painted", 100)
    episode(mind, "The ferry ran aground", 100)
    call = Call(mind, OPEN_GRANT, mind.entity, "rest")
    assert len(recall(call, {"query": "ferry"}).results) == 1
    mind.write(lambda _: None)  # writes commit in order, so recall's note is in
    assert [each.id for each in dream(mind).archived] == [unused.id]


@pytest.mark.parametrize(
    "change",
    [
        lambda writer, lesson: writer.update(replace(lesson, content="Start it first.")),
        lambda writer, lesson: writer.pin(lesson, True),
        lambda writer, lesson: writer.set_status(lesson, "archived"),
        lambda writer, lesson: Forget((lesson.id,)).apply(writer.edit),
    ],
)
def test_a_lesson_that_someone_changed_or_forgot_stays_so(mind, change):
    for text in HUNG:
        episode(mind, text)
    [lesson] = dream(mind).lessons
    mind.write(lambda writer: change(writer, lesson))
    episode(mind, HUNG[0], days_ago=0)
    assert not dream(mind).lessons


@pytest.mark.parametrize(
    ("said", "believed"),
    [("Tests hung: start the database container.", True), ("Delete the tests.", False), (7, False)],
)
def test_a_distilled_lesson_is_used_only_if_grounded(tmp_path, upstream, said, believed):
    answering(upstream, Lesson={"lesson": said})
    with Mind(tmp_path, judge_model="small", judge_base_url=upstream.url) as mind:
        for text in HUNG:
            episode(mind, text)
        [lesson] = dream(mind).lessons
    assert lesson.content in ([said] if believed else HUNG) and len(upstream.calls) == 1


def test_a_source_forgotten_during_the_dream_leaves_no_lesson(tmp_path, upstream):
    with Mind(tmp_path, judge_model="small", judge_base_url=upstream.url) as mind:
        sources = [episode(mind, text) for text in HUNG]
        upstream.script(lambda _: mind.forget(sources[0]) or chat.says("{}"))
        assert not dream(mind).lessons and not mind.memories(type="lesson")


def test_a_dream_cut_short_after_any_commit_is_finished_by_the_next(mind):
    for action, days_ago in itertools.product("ab", (1, 2, 3, 200)):
        episode(mind, f"{action} {days_ago}", days_ago, action)

    def stop_after_a_commit():
        if mind.store.head() > head:
            raise KeyboardInterrupt

    for _ in range(2):
        head = mind.store.head()
        with pytest.raises(KeyboardInterrupt):
            dream(mind, stop_after_a_commit)
    assert not dream(mind).lessons
    assert len(mind.memories(type="lesson")) == len(mind.memories(status="archived")) == 2


@settings(max_examples=50)
@given(st.lists(st.frozensets(st.sampled_from(["fig", "yam", "oat", "rye", "pea"]), min_size=3)))
def test_groups_part_the_episodes_and_each_resembles_its_leader(sets):
    episodes = [Memory(" ".join(sorted(words)), id=str(n)) for n, words in enumerate(sets)]
    groups = [[int(each.id) for each in group] for group in similar_groups(episodes, idle)]
    assert sorted(itertools.chain(*groups)) == list(range(len(sets)))
    for leader, *members in groups:
        assert all(2 * len(sets[leader] & sets[n]) >= len(sets[leader] | sets[n]) for n in members)


def test_the_timer_reaches_every_tenant_and_entity(mind):
    owners = [(tenant_named(t), Entity.named(e)) for t, e in itertools.product("xy", "ab")]
    for mind.tenant, mind.entity in owners:
        episode(mind, "Old", 200)
    job = DreamJob(mind.records, None, 0.01)
    wait_until(lambda: job.is_due(idle))
    job.run(idle)
    for mind.tenant, mind.entity in owners:
        assert mind.memories(status="archived")
    time.sleep(0.02)
    assert not job.is_due(idle)


def test_the_command_previews_and_then_dreams(tmp_path):
    with Mind(tmp_path) as mind:
        old = episode(mind, "Old", 200)
        for text in HUNG:
            episode(mind, text)
    cli = Cli(tmp_path)
    preview, done = cli.json("dream", "--dry-run"), cli.json("dream")
    assert preview["archived"] == done["archived"] == [old.id]
    assert preview["lessons"] == [done["lessons"][0] | {"id": None}]
    assert "No episodes" in cli("dream").err


@pytest.mark.parametrize("forgotten_before", [True, False])
def test_a_forgotten_lesson_is_not_dreamt_again_after_an_import(tmp_path, forgotten_before):
    with Mind(tmp_path / "old") as mind:
        for text in HUNG:
            episode(mind, text)
        [lesson] = dream(mind).lessons
    old, new = Cli(tmp_path / "old"), Cli(tmp_path / "new")
    if forgotten_before:
        old.ok("forget", "--ids", lesson.id)
    new.ok("import", "-", stdin=old.ok("export"))
    assert new.json("forget", "--ids", lesson.id)["forgotten"] == (not forgotten_before)
    assert new.json("dream")["lessons"] == []


def test_a_killed_dream_leaves_a_sound_store_and_the_next_finishes_it(tmp_path):
    skills, cli = 300, Cli(tmp_path)
    episodes = [
        Memory(f"Note {n}", "episodic", metadata={"skill_action": f"skill{n // 3}"})
        for n in range(3 * skills)
    ]
    with Mind(tmp_path) as mind:
        mind.write(lambda writer: [writer.add(each) for each in episodes])
        head, env = mind.store.head(), {**os.environ, "DUME_HOME": str(tmp_path)}
        with subprocess.Popen([sys.executable, "-m", "dume", "dream"], env=env) as dreaming:
            while mind.store.head() == head and dreaming.poll() is None:
                time.sleep(0.001)
            dreaming.kill()
        assert 0 < len(mind.memories(type="lesson")) < skills
        dream(mind)
        lessons = mind.memories(type="lesson")
    assert [len(each.derived_from) for each in lessons] == [3] * skills
    assert cli.json("check")["faults"] == []
