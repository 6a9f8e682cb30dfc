"""llama.cpp, driven by token ids through its C interface, so that it pays for no Python sampler."""

import ctypes
import itertools
import json
import time
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import AutoTokenizer

from timing import THREADS, Call, seconds

FILE_TYPES = {"Q8_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0, "Q4_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0}
CACHE_TOKENS = 5120

_silence = llama_cpp.llama_log_callback(lambda *_: None)
llama_cpp.llama_log_set(_silence, None)
llama_cpp.llama_backend_init()


def write_f16(model: str, path: Path) -> None:
    """A Llama checkpoint as GGUF, without a vocabulary."""
    config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
    size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    for key, setting in {
        "vocab_size": "vocab_size",
        "context_length": "max_position_embeddings",
        "block_count": "num_hidden_layers",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "attention.head_count": "num_attention_heads",
        "attention.head_count_kv": "num_key_value_heads",
    }.items():
        writer.add_uint32(f"llama.{key}", config[setting])
    rename = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # In GGUF the two values that turn together are neighbours.
    paired = [half + index for index in range(size // 2) for half in (0, size // 2)]
    for name, tensor in load_file(hf_hub_download(model, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = tensor.unflatten(0, (-1, size))[:, paired].flatten(0, 1)
        values = tensor.half() if tensor.dim() == 2 else tensor.float()
        writer.add_tensor(rename.get_name(name.removesuffix(".weight")) + ".weight", values.numpy())
    for write in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file):
        write()
    writer.close()


def quantized(model: str, kind: str, folder: Path) -> Path:
    paths = {name: folder / f"{Path(model).name}.{name}.gguf" for name in FILE_TYPES}
    if not paths[kind].exists():
        whole, partial = folder / "f16.gguf", folder / "partial.gguf"
        write_f16(model, whole)
        for name, path in paths.items():
            settings = llama_cpp.llama_model_quantize_default_params()
            settings.ftype = FILE_TYPES[name]
            if llama_cpp.llama_model_quantize(bytes(whole), bytes(partial), ctypes.byref(settings)):
                raise RuntimeError(f"llama.cpp could not quantize {model}")
            partial.rename(path)
        whole.unlink()
    return paths[kind]


class Llama:
    def __init__(self, model: str, kind: str, folder: Path, streams: int = 1, flash: bool = True) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        path = bytes(quantized(model, kind, folder))
        self.model = llama_cpp.llama_model_load_from_file(path, llama_cpp.llama_model_default_params())
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = CACHE_TOKENS + (streams - 1) * 256
        settings.n_seq_max, settings.flash_attn_type = streams, int(flash)
        settings.n_threads = settings.n_threads_batch = THREADS
        self.context = llama_cpp.llama_init_from_model(self.model, settings)
        self.memory = llama_cpp.llama_get_memory(self.context)
        self.batch = llama_cpp.llama_batch_init(CACHE_TOKENS, 0, 1)
        self.read: list[list[int]] = [[] for _ in range(streams)]
        self.start([9] * 32)

    def __del__(self) -> None:
        llama_cpp.llama_free(self.context)
        llama_cpp.llama_model_free(self.model)

    def step(self, tokens: dict[int, list[int]]) -> list[int]:
        """Reads more tokens of some streams in one batch, and gives the likeliest next token of each."""
        batch, lasts = self.batch, []
        batch.n_tokens = 0
        for stream, more in tokens.items():
            for token in more:
                at = batch.n_tokens
                batch.token[at], batch.pos[at], batch.logits[at] = token, len(self.read[stream]), False
                batch.n_seq_id[at], batch.seq_id[at][0], batch.n_tokens = 1, stream, at + 1
                self.read[stream].append(token)
            batch.logits[batch.n_tokens - 1] = True
            lasts.append(batch.n_tokens - 1)
        if llama_cpp.llama_decode(self.context, batch):
            raise RuntimeError("llama.cpp could not decode")
        rows = (llama_cpp.llama_get_logits_ith(self.context, at) for at in lasts)
        return [int(np.ctypeslib.as_array(row, (self.tokenizer.vocab_size,)).argmax()) for row in rows]

    def start(self, prompt: list[int], stream: int = 0) -> int:
        """Reads what the stream's cache lacks of the prompt."""
        same = [old == new for old, new in zip(self.read[stream], prompt[:-1], strict=False)]
        kept = [*same, False].index(False)
        llama_cpp.llama_memory_seq_rm(self.memory, stream, kept, -1)
        del self.read[stream][kept:]
        return self.step({stream: prompt[kept:]})[0]

    def prompt_rate(self, tokens: int, runs: int) -> float:
        firsts = itertools.count(100)
        return tokens / seconds(lambda: self.start([next(firsts), *range(101, 100 + tokens)]), runs)

    def answer(self, call: Call) -> tuple[list[int], float]:
        """Decodes greedily, for no more tokens than the call did. Also gives the seconds after the first token."""
        reply = [self.start(self.tokenizer.encode(call["prompt"], add_special_tokens=False))]
        start = time.perf_counter()
        while len(reply) < call["output_tokens"] and reply[-1] != self.tokenizer.eos_token_id:
            reply += self.step({0: reply[-1:]})
        return reply, time.perf_counter() - start

    def turn_seconds(self, calls: list[Call]) -> float:
        return seconds(lambda: list(map(self.answer, calls)))

    def streams_rate(self, prompt_tokens: int, steps: int) -> float:
        """Tokens a second over all its streams, each after a prompt."""
        tokens = [self.start(list(range(100, 100 + prompt_tokens)))]
        for stream in range(1, len(self.read)):
            # What the prompts say does not change the time.
            llama_cpp.llama_memory_seq_cp(self.memory, 0, stream, -1, -1)
            self.read[stream] = list(self.read[0])
            tokens.append(200 + stream)
        start = time.perf_counter()
        for _ in range(steps):
            tokens = self.step({stream: [token] for stream, token in enumerate(tokens)})
        return steps * len(tokens) / (time.perf_counter() - start)
