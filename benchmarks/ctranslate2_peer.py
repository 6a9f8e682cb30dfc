"""CTranslate2 in int8."""

import itertools
from collections.abc import Callable
from pathlib import Path

import ctranslate2
import numpy as np
from transformers import AutoTokenizer

from timing import THREADS, Call, seconds


def converted(model: str, folder: Path) -> str:
    path = folder / f"{Path(model).name}.ct2"
    if not path.exists():
        partial = folder / "partial.ct2"
        ctranslate2.converters.TransformersConverter(model).convert(str(partial), quantization="int8", force=True)
        partial.rename(path)
    return str(path)


def answerer(model: str, folder: Path) -> Callable[[list[Call]], None]:
    """For an encoder and decoder. Each stage of a turn is one batch, no longer than its longest call."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    engine = ctranslate2.Translator(converted(model, folder), compute_type="int8", intra_threads=THREADS)

    def answer(turn: list[Call]) -> None:
        for _, stage in itertools.groupby(turn, lambda call: call["stage"]):
            calls = list(stage)
            prompts = [tokenizer.tokenize(call["prompt"], add_special_tokens=True) for call in calls]
            longest = max(call["output_tokens"] for call in calls)
            engine.translate_batch(prompts, beam_size=1, max_decoding_length=longest)

    engine.translate_batch([tokenizer.tokenize("Hello!", add_special_tokens=True)], beam_size=1)
    return answer


def prompt_rate(model: str, folder: Path, tokens: int, runs: int) -> float:
    prompt = AutoTokenizer.from_pretrained(model).convert_ids_to_tokens(range(100, 100 + tokens))
    engine = ctranslate2.Generator(converted(model, folder), compute_type="int8", intra_threads=THREADS)

    def read(prompt: list[str]) -> None:
        engine.generate_batch([prompt], max_length=1, include_prompt_in_result=False)

    read(prompt[:32])
    return tokens / seconds(lambda: read(prompt), runs)


def embedder(model: str, folder: Path) -> Callable[[list[str]], list[object]]:
    """It works in batches of like length and about 512 tokens, tokenizing and pooling included."""
    tokenizer = AutoTokenizer.from_pretrained(model)

    def embed(texts: list[str]) -> list[object]:
        encoded = sorted(tokenizer(texts, truncation=True, max_length=256).input_ids, key=len)
        size = max(1, 512 * len(encoded) // sum(map(len, encoded)))
        vectors: list[object] = []
        for batch in (encoded[first : first + size] for first in range(0, len(encoded), size)):
            states = np.asarray(engine.forward_batch(batch).last_hidden_state)
            vectors += [rows[: len(tokens)].mean(0) for rows, tokens in zip(states, batch, strict=True)]
        return vectors

    engine = ctranslate2.Encoder(converted(model, folder), compute_type="int8", intra_threads=THREADS)
    return embed
