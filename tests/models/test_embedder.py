import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from dume.core.errors import SettingsError, UpstreamError
from dume.models.embedder import MINILM, LocalEmbedder, open_embedder
from dume.settings import Settings
from tests.support.replies import json_reply


@pytest.fixture
def remote(upstream):
    settings = Settings(embedder="upstream", embedding_model="m", upstream_base_url=upstream.url)
    with closing(open_embedder(settings)) as embedder:
        yield embedder


def test_minilm_knows_a_paraphrase_and_reads_past_128_tokens(tmp_path, monkeypatch):
    # The usual cache, so that the model is downloaded once.
    monkeypatch.setenv(
        "HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    )
    embedder, long = open_embedder(Settings(home=tmp_path, embedder="auto")), "and then " * 80
    texts = ["Which pet do I own?", long + "cats", "My dog is a beagle", "Taxes", long + "banks"]
    pet, cats, dog, taxes, banks = embedder.embed(texts, 60)
    assert pet @ dog > 0.3 > pet @ taxes
    assert cats @ banks < 0.999


def test_an_upstreams_vectors_are_put_in_order_and_made_unit(remote, upstream):
    data = [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [5, 0]}]
    upstream.script(json_reply({"data": data}))
    assert remote.embed(["a", "b"], 5).tolist() == [[1, 0], [0, 1]]
    assert upstream.last.json == {"model": "m", "input": ["a", "b"]}


@pytest.mark.parametrize("vector", [None, [], "AAAA", [None], [[1]], {"a": 1}])
def test_a_reply_that_holds_no_vector_is_an_error(remote, upstream, vector):
    upstream.script(json_reply({"data": [{"embedding": vector}]}))
    with pytest.raises(UpstreamError):
        remote.embed(["a"], 5)


def test_an_upstream_embedder_needs_a_model():
    with pytest.raises(SettingsError, match="embedding_model"):
        open_embedder(Settings(embedder="upstream"))


def test_the_newest_revision_in_the_cache_is_not_the_one_that_is_loaded(tmp_path):
    usual = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")) / "hub"
    LocalEmbedder(MINILM, usual).embed(["a"], 60)
    name = f"models--{MINILM.replace('/', '--')}"
    shutil.copytree(usual / name / "snapshots", tmp_path / name / "snapshots", symlinks=True)
    (tmp_path / name / "blobs").symlink_to(usual / name / "blobs")
    newer = tmp_path / name / "snapshots" / ("f" * 40)
    shutil.copytree(next(newer.parent.iterdir()), newer, symlinks=True)
    (newer / "tokenizer.json").unlink()
    (newer / "tokenizer.json").write_text("changed")
    (tmp_path / name / "refs").mkdir()
    (tmp_path / name / "refs/main").write_text(newer.name)
    assert LocalEmbedder(MINILM, tmp_path).embed(["a"], 60).shape == (1, 384)
