"""The embedder and the judge, before servers that are busy, slow or choosy."""

import threading
import time
from contextlib import closing
from email.utils import formatdate

import pytest

from dume.core.errors import UpstreamError
from dume.learning.judging import questions
from dume.learning.judging.questions import Appraisal
from dume.models.embedder import open_embedder
from dume.models.judge import Judge
from dume.settings import Settings
from tests.support import chat
from tests.support.gateway import wait_until
from tests.support.replies import Pause, Reply, json_reply

pytestmark = pytest.mark.capped

FACT = chat.says('{"type": "fact", "importance": "high"}')
VECTOR = json_reply({"data": [{"embedding": [1, 0]}]})
QUESTION = questions.appraise("Maya is allergic to nuts.")
OPTIONS = {"max_tokens", "temperature", "response_format"}


def busy(retry_after, status=429):
    return json_reply({}, status).with_headers({"retry-after": retry_after})


@pytest.fixture
def settings(upstream):
    url = f"{upstream.url}/?api-version=1"
    return Settings(
        embedder="upstream", embedding_model="e", judge_model="j", upstream_base_url=url
    )


@pytest.fixture
def judge(settings):
    with closing(Judge.of(settings)) as judge:
        yield judge


@pytest.fixture
def embedder(settings):
    with closing(open_embedder(settings)) as embedder:
        yield embedder


def test_the_path_goes_before_the_query(judge, embedder, upstream):
    upstream.script(FACT, VECTOR)
    assert judge.ask(QUESTION, Appraisal) and embedder.embed(["a"], 5).tolist() == [[1, 0]]
    paths = ["/v1/chat/completions?api-version=1", "/v1/embeddings?api-version=1"]
    assert [call.path for call in upstream.calls] == paths


@pytest.mark.parametrize(
    ("reply", "least", "most"),
    [
        (busy("20"), 19, 20),
        (busy("19.5", 503), 19, 20),
        (lambda _: busy(formatdate(time.time() + 60, usegmt=True)), 50, 60),
        (busy("1e9"), 3599, 3600),
    ],
)
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(embedder, upstream, reply, least, most):
    upstream.script(reply, VECTOR)
    for _ in range(2):
        with pytest.raises(UpstreamError, match="busy") as raised:
            embedder.embed(["a"], 5)
        assert least - 5 <= raised.value.retry_after <= most
    assert len(upstream.calls) == 1


@pytest.mark.parametrize("nonsense", ["soon", "nan", "inf", ""])
def test_a_retry_after_that_is_no_time_is_ignored(embedder, upstream, nonsense):
    upstream.script(busy(nonsense), VECTOR)
    with pytest.raises(UpstreamError, match="429"):
        embedder.embed(["a"], 5)
    assert embedder.embed(["a"], 5).size


def test_the_judge_waits_unless_someone_is_waiting_for_it(judge, upstream):
    upstream.script(busy("1"), FACT)
    assert judge.ask(QUESTION, Appraisal, patience=0) is None
    assert judge.ask(QUESTION, Appraisal) == Appraisal("fact", "high")
    assert len(upstream.calls) == 2


@pytest.mark.parametrize("reply", [busy("100"), FACT.after(Pause(100))])
def test_closing_ends_a_wait(judge, upstream, reply):
    upstream.script(reply)
    answers = []
    threading.Thread(target=lambda: answers.append(judge.ask(QUESTION, Appraisal))).start()
    wait_until(lambda: upstream.calls)
    judge.close()
    assert wait_until(lambda: answers) == [None]


def test_a_reply_that_drips_or_floods_is_given_up(judge, embedder, upstream):
    flood = (b" " * (1 << 20),) * 3
    upstream.script(Reply((b" ", Pause(0.05)) * 400), Reply((*flood, VECTOR.body)))
    with pytest.raises(UpstreamError, match=r"took over 0\.2 s"):
        embedder.embed(["a"], 0.2)
    with pytest.raises(UpstreamError, match="over 1 MB"):
        embedder.embed(["a"], 5)
    upstream.script(Reply((*flood, FACT.body)))
    assert judge.ask(QUESTION, Appraisal) is None


@pytest.mark.parametrize("says_why", [True, False])
@pytest.mark.parametrize(
    "refused", [{"max_tokens"}, {"max_tokens", "temperature"}, {"response_format"}, OPTIONS]
)
def test_the_judge_drops_only_the_options_that_are_refused(judge, upstream, refused, says_why):
    def reply(request):
        if unsupported := sorted(refused & request.json.keys()):
            return json_reply({"error": {"param": unsupported[0] if says_why else None}}, 400)
        return FACT

    upstream.standing[chat.PATH] = reply
    assert judge.ask(QUESTION, Appraisal)
    calls = len(upstream.calls)
    assert judge.ask(QUESTION, Appraisal) and len(upstream.calls) == calls + 1
    assert OPTIONS & upstream.last.json.keys() == OPTIONS - refused


def test_a_question_that_is_refused_in_every_form_costs_no_option(judge, upstream):
    upstream.standing[chat.PATH] = json_reply({"error": "The prompt is too long."}, 400)
    assert judge.ask(QUESTION, Appraisal) is None
    upstream.script(FACT)
    assert judge.ask(QUESTION, Appraisal) and upstream.last.json.keys() >= OPTIONS
