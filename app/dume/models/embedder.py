"""Text as unit vectors, from a local model or an OpenAI-compatible server."""

import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dume.core.errors import SettingsError, UpstreamError
from dume.core.extras import how_to_add
from dume.outbound.urls import with_urls_cut
from dume.settings import Settings

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Matrix = NDArray[np.float32]

MINILM = "Xenova/all-MiniLM-L6-v2"
MAX_CHARACTERS = 2400  # of a text; the rest is found by its words alone

_MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM_FILES = (
    *("onnx/model.onnx", "special_tokens_map.json"),
    *("tokenizer.json", "tokenizer_config.json", "config.json"),
)
_MINILM_TOKENS = 256  # what it was made for; its ONNX copy stops at 128
_REPLY_BYTES = 1 << 20
_VECTOR_BYTES = 256 << 10  # 8,192 numbers, each on an indented line
_LOCAL_BATCH = 8  # a batch is padded to its longest text


class Embedder(Protocol):
    @property
    def model(self) -> str:
        """Vectors are comparable only under one name."""

    @property
    def is_private(self) -> bool:
        """It runs on a machine of the user's own."""

    def embed(self, texts: Sequence[str], timeout: float) -> Matrix:
        """One row for each text. Raises `UpstreamError`."""

    def close(self) -> None: ...


def open_embedder(settings: Settings) -> Embedder:
    """Loads nothing yet. Raises `SettingsError`, with the reason, if there is none."""
    if settings.embedder == "off":
        raise SettingsError("The embedder is off.")
    if settings.embedder == "upstream" or (
        settings.embedder == "auto" and settings.embedding_base_url
    ):
        return UpstreamEmbedder(settings)
    if find_spec("fastembed") is None:
        raise SettingsError(
            "There is no embedder, so search goes by words alone. To search by meaning too, "
            f"set embedder to upstream, or add {how_to_add('semantic')}"
        )
    shared = os.environ.get("HF_HOME")
    cache = Path(shared).expanduser() / "hub" if shared else settings.home / "models"
    return LocalEmbedder(settings.embedding_model or MINILM, cache)


class LocalEmbedder:
    is_private = True

    def __init__(self, model: str, cache: Path) -> None:
        self.model, self._cache = model, cache
        self._loaded: TextEmbedding | None = None
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str], timeout: float) -> Matrix:
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        try:
            ordered = [_bounded(texts[each]) for each in by_length]
            rows = list(self._model().embed(ordered, batch_size=_LOCAL_BATCH))
        except Exception as error:  # the hub's and the runtime's errors share no base class
            cause = with_urls_cut(str(error))
            raise UpstreamError(f"The model {self.model} failed: {cause}") from error
        return _unit_rows(rows, len(texts))[np.argsort(by_length)]

    def close(self) -> None:
        self._loaded = None

    def _model(self) -> "TextEmbedding":
        with self._loading:
            self._loaded = self._loaded or _load(self.model, self._cache)
            return self._loaded


class UpstreamEmbedder:
    def __init__(self, settings: Settings) -> None:
        from dume.models.endpoint import Endpoint

        if not settings.embedding_model:
            raise SettingsError("An upstream embedder needs the setting embedding_model.")
        self.model = settings.embedding_model
        self._endpoint = Endpoint(settings, settings.embedding_base_url, settings.embedding_api_key)
        self.is_private = self._endpoint.is_private_for(self.model)

    def embed(self, texts: Sequence[str], timeout: float) -> Matrix:
        body = {"model": self.model, "input": [_bounded(text) for text in texts]}
        max_bytes = _REPLY_BYTES + len(texts) * _VECTOR_BYTES
        reply = self._endpoint.post("/embeddings", body, timeout, max_bytes)
        try:
            data = sorted(reply["data"], key=lambda each: each.get("index", 0))
            return _unit_rows([each["embedding"] for each in data], len(texts))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise UpstreamError(f"{self._endpoint.address} sent no embeddings.") from None

    def close(self) -> None:
        self._endpoint.close()


def _load(name: str, cache: Path) -> "TextEmbedding":
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(each["model"] != MINILM for each in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), 384)
    # Half the cores, so that chats do not wait on a backlog.
    threads = max(1, (os.cpu_count() or 1) // 2)
    folder = _minilm_folder(cache) if name == MINILM else None
    loaded = TextEmbedding(name, str(cache), threads=threads, specific_model_path=folder)
    if name == MINILM:
        onnx: Any = loaded.model
        onnx.tokenizer.enable_truncation(_MINILM_TOKENS)
    return loaded


def _minilm_folder(cache: Path) -> str:
    """fastembed would take the newest revision. The hub is not asked for a file that is cached."""
    from huggingface_hub import hf_hub_download

    files = {
        name: hf_hub_download(MINILM, name, revision=_MINILM_REVISION, cache_dir=cache)
        for name in _MINILM_FILES
    }
    return str(Path(files["config.json"]).parent)


def _bounded(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()


def _unit_rows(rows: Sequence[object], count: int) -> Matrix:
    matrix = np.array(rows, np.float64)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise UpstreamError("The embedder did not send one vector for each text.")
    unit: Matrix = (matrix / np.linalg.norm(matrix, axis=1)[:, None].clip(1e-12)).astype(np.float32)
    return unit
