"""Make SmolLM runnable: download it, write a quantised GGUF file and register that with Ollama.

    python -m bench.smollm --folder ~/models [--model smollm2-1.7b]

Needs llama.cpp's `llama-quantize` on PATH and, unless --no-ollama is given, a running Ollama.
The conversion uses numpy alone, which spares an install of PyTorch.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Json = dict[str, Any]
Tensor = NDArray[np.float32]

SOURCE_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model*.safetensors"]
# SmolLM3 answers at once if its reply opens with a thought that is already over.
EMPTY_THOUGHT = "<think>\n\n</think>\n"
# One chat format in two languages: Jinja for llama-server, and Go's for Ollama.
CHATML_JINJA = """\
{% for message in messages %}<|im_start|>{{ message.role }}
{% if message.role == 'assistant' %}REPLY_OPENING{% endif %}{{ message.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
REPLY_OPENING{% endif %}"""
CHATML_MODELFILE = '''\
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ if eq .Role "assistant" }}REPLY_OPENING{{ end }}{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
REPLY_OPENING"""
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
'''


@dataclass(frozen=True)
class Model:
    repository: str
    quantisation: str
    architecture: str
    pre_tokenizer: str
    can_think: bool = False

    def chat_format(self, template: str) -> str:
        return template.replace("REPLY_OPENING", EMPTY_THOUGHT if self.can_think else "")


# Four bits keep the larger models quick on a CPU, but would cost the smallest too much sense.
MODELS = {
    "smollm3-3b": Model("HuggingFaceTB/SmolLM3-3B", "Q4_0", "smollm3", "llama-bpe", can_think=True),
    # The published figures for the judge and for drift.
    "smollm2-1.7b": Model("HuggingFaceTB/SmolLM2-1.7B-Instruct", "Q4_0", "llama", "smollm"),
    # Those for the prompt cache.
    "smollm2-135m": Model("HuggingFaceTB/SmolLM2-135M-Instruct", "Q8_0", "llama", "smollm"),
}


def download(model: Model) -> Path:
    return Path(snapshot_download(model.repository, allow_patterns=SOURCE_FILES))


def read_json(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def added_token_type(token: Json) -> gguf.TokenType:
    return gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED


def add_tokenizer(writer: gguf.GGUFWriter, source: Path, model: Model) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(ids, key=ids.__getitem__)
    types = {token["content"]: added_token_type(token) for token in added}
    # Newer files spell a merge as a pair, and older ones as one string.
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_add_bos_token(False)


def chat_template(source: Path, model: Model) -> str:
    if model.can_think:
        # SmolLM3's own thinks by default, and states today's date, so that no run would repeat.
        return model.chat_format(CHATML_JINJA)
    return str(read_json(source / "tokenizer_config.json")["chat_template"])


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Read a safetensors file of bfloat16, which numpy lacks: it is the top half of a float32."""
    raw = np.memmap(path, np.uint8, "r")
    header_end = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:header_end].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} is {entry['dtype']}, and only BF16 is converted.")
        start, end = entry["data_offsets"]
        halves = np.asarray(raw[header_end + start : header_end + end]).view(np.uint16)
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave_rotary(tensor: Tensor, heads: int) -> Tensor:
    """Transformers keeps each head's rotary pairs in two halves; llama.cpp, side by side."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def add_tensors(writer: gguf.GGUFWriter, source: Path, config: Json) -> None:
    # Both generations name their tensors as Llama does.
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = sorted(source.glob("model*.safetensors"))
    for name, tensor in chain.from_iterable(map(read_tensors, shards)):
        if "q_proj" in name:
            tensor = interleave_rotary(tensor, config["num_attention_heads"])
        elif "k_proj" in name:
            tensor = interleave_rotary(tensor, config["num_key_value_heads"])
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if gguf_name is None:
            raise SystemExit(f"{source}: llama.cpp has no name for the tensor {name}.")
        writer.add_tensor(gguf_name, tensor if tensor.ndim == 1 else tensor.astype(np.float16))


def convert(model: Model, source: Path, target: Path) -> None:
    config = read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, model.architecture, use_temp_file=True)
    writer.add_name(target.stem)
    add_architecture(writer, config)
    add_tokenizer(writer, source, model)
    writer.add_chat_template(chat_template(source, model))
    add_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def build(model: Model, target: Path) -> None:
    """The file appears only once it is whole, so an interrupted run is never taken for done."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        full, quantised = Path(scratch, target.name), Path(scratch, "quantised.gguf")
        convert(model, download(model), full)
        run("llama-quantize", str(full), str(quantised), model.quantisation)
        quantised.replace(target)


def register(model: Model, file: Path) -> None:
    modelfile = file.with_suffix(".Modelfile")
    settings = model.chat_format(CHATML_MODELFILE)
    modelfile.write_text(f"FROM ./{file.name}\n{settings}", encoding="utf-8")
    run("ollama", "create", file.stem, "--file", str(modelfile))


def run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", choices=MODELS, default="smollm3-3b")
    parser.add_argument("--folder", type=Path, required=True, help="where the GGUF file goes")
    parser.add_argument("--no-ollama", action="store_true", help="only write the GGUF file")
    options = parser.parse_args()
    for program in ["llama-quantize"] if options.no_ollama else ["llama-quantize", "ollama"]:
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    model = MODELS[options.model]
    file = options.folder / f"{options.model}.gguf"
    if not file.exists():
        build(model, file)
    print(f"GGUF file: {file}")
    if not options.no_ollama:
        register(model, file)
        print(f"Ollama model: {options.model}")


if __name__ == "__main__":
    main()
