"""The rows of the table. Each function times Conversant and then its peers, on the same input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

import ctranslate2_peer
import ours
import torch_peer
from inputs import Inputs
from llama_peer import Llama
from timing import Call, seconds

SMALL, LARGE = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "1.7B"))
T5, MINILM, BERT = "google/flan-t5-base", "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
GREEDY = ("--temperature", 0)


@dataclass
class Row:
    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float
    """How many times as good as `theirs` ours should be."""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.unit.endswith("/s") or not self.unit else self.theirs / self.ours


def short(model: str) -> str:
    return Path(model).name.removesuffix("-Instruct")


def knowee(inputs: Inputs) -> Iterator[Row]:
    for method in ("knowee-coarse", "knowee-fine"):
        turns = ours.reply(inputs.knowee_home, inputs.dialogues(12), "--model", T5, "--method", method)
        peer = ctranslate2_peer.turn_seconds(T5, inputs.work, [turn["calls"] for turn in turns])
        own = mean(turn["seconds"]["total"] for turn in turns)
        yield Row(f"A `{method}` turn, Flan-T5-base", "s", own, "CTranslate2 int8", peer, 2.5)


def grounded(inputs: Inputs) -> Iterator[Row]:
    for model, count in ((SMALL, 20), (LARGE, 10)):
        questions = [question for question, _ in inputs.questions(count)]
        turns = ours.reply(inputs.squad_home, [[question] for question in questions], "--model", model, *GREEDY)
        own, calls = mean(turn["seconds"]["total"] for turn in turns), [c for t in turns for c in t.get("calls", [])]
        peers = {kind: replay_seconds(Llama(model, kind, inputs.work), calls) / count for kind in ("Q8_0", "Q4_0")}
        for kind, target in (("Q8_0", 2.5), ("Q4_0", 1.5)):
            yield Row(f"A grounded turn, {short(model)}", "s", own, f"llama.cpp {kind}", peers[kind], target)
        with ours.serving(inputs.squad_home, "--model", model, *GREEDY) as post:
            bodies = [{"model": "conversant", "messages": [{"role": "user", "content": text}]} for text in questions]
            own = mean(seconds(partial(post, "/v1/chat/completions", body)) for body in bodies)
        yield Row(f"A grounded turn over HTTP, {short(model)}", "s", own, "llama.cpp Q8_0", peers["Q8_0"], 2.5)


def replay_seconds(llama: Llama, calls: list[Call]) -> float:
    return seconds(lambda: list(map(llama.answer, calls)))


def prompts(inputs: Inputs) -> Iterator[Row]:
    for model in (SMALL, LARGE):
        for tokens, target in ((512, 2.0), (4096, 1.7)):
            runs = 3 if tokens == 512 else 1
            options = ("--prompt-only", "--prompt-tokens", tokens, "--context", 8192, "--runs", runs)
            own = ours.run(inputs.empty_home, "bench", "--model", model, *options)[0]["prompt_tokens_per_second"]
            # Q8_0 reads more slowly than Q4_0.
            rates = {
                "CTranslate2 int8": ctranslate2_peer.prompt_rate(model, inputs.work, tokens, runs),
                "transformers bf16": torch_peer.prompt_rate(model, tokens, runs),
                "llama.cpp Q4_0": Llama(model, "Q4_0", inputs.work).prompt_rate(tokens, runs),
            }
            peer = max(rates, key=rates.__getitem__)
            yield Row(f"A prompt of {tokens:,} tokens, {short(model)}", "tokens/s", own, peer, rates[peer], target)


def decoding(inputs: Inputs) -> Iterator[Row]:
    free = [f"Write a short story in which someone says: {turns[-1]}" for turns in inputs.dialogues(3)]
    quoting = [f"{text}\n\nQuote, word for word, the sentences above that answer this: {q}" for q, text in inputs.questions(4)]
    for model in (SMALL, LARGE):
        for name, messages, target in (("free text", free, 1.7), ("quotations", quoting, 2.5)):
            options = ("--model", model, "--method", "plain", "--max-tokens", 64, *GREEDY)
            answer = partial(ours.reply, inputs.empty_home, [[message] for message in messages], *options)
            turns = answer()
            calls = [turn["calls"][0] for turn in turns]
            own = sum(call["output_tokens"] - 1 for call in calls) / sum(
                turn["seconds"]["total"] - turn["seconds"]["first_token"] for turn in turns
            )
            if name == "quotations" and [turn["reply"] for turn in answer("--no-drafts")] != [turn["reply"] for turn in turns]:
                raise SystemExit("drafts have changed a reply")
            peer = max(Llama(model, "Q8_0", inputs.work, flash=flash).reply_rate(calls) for flash in (True, False))
            yield Row(f"Decoding {name}, {short(model)}", "tokens/s", own, "llama.cpp Q8_0", peer, target)


def streams(inputs: Inputs) -> Iterator[Row]:
    for model in (SMALL, LARGE):
        own = ours.run(inputs.empty_home, "bench", "--model", model, "--runs", 1)[0]
        for count, figure, target in ((1, "decode", 1.7), (8, "decode_8_streams", 3.0)):
            peers = (Llama(model, "Q8_0", inputs.work, count, flash) for flash in (True, False))
            peer = max(llama.streams_rate(512, 48 if count == 1 else 12) for llama in peers)
            work = f"Decoding {'one stream' if count == 1 else 'eight streams'} after 512 tokens, {short(model)}"
            yield Row(work, "tokens/s", own[f"{figure}_tokens_per_second"], "llama.cpp Q8_0", peer, target)


def embedding(inputs: Inputs) -> Iterator[Row]:
    passages = [paragraph["context"] for paragraph in inputs.paragraphs(250)]
    for name, texts in (("sentences", inputs.sentences(2000)), ("passages", passages)):
        with ours.serving(inputs.empty_home, "--model", "google/flan-t5-small") as post:
            body = {"model": MINILM, "input": texts, "encoding_format": "base64"}
            own = len(texts) / seconds(partial(post, "/v1/embeddings", body), 3)
        peer = ctranslate2_peer.embedding_rate(MINILM, inputs.work, texts)
        yield Row(f"Embedding {name} over HTTP, MiniLM-L6", "texts/s", own, "CTranslate2 int8", peer, 2.0)


def training(inputs: Inputs) -> Iterator[Row]:
    for encoder, name, target in ((MINILM, "MiniLM-L6", 1.5), (BERT, "BERT-base", 1.0)):
        own = ours.run(inputs.empty_home, "bench", "--training", encoder)[0]["training_examples_per_second"]
        yield Row(f"Training Bert2trans, {name}", "examples/s", own, "PyTorch bf16", torch_peer.training_rate(encoder), target)


def waiting(inputs: Inputs) -> Iterator[Row]:
    said = [turns[::2][:5] for turns in inputs.dialogues(6, least_turns=9)]
    chats = [first + second for first, second in zip(said[::2], said[1::2], strict=True)]
    firsts = []
    for messages in chats:
        messages[9] = messages[1]
        turns = ours.run(inputs.empty_home, "chat", "--max-tokens", 40, "--seed", 1, text="\n".join(messages))
        firsts.append([turns[at]["seconds"]["first_token"] for at in (1, 9)])
    second, tenth = map(mean, zip(*firsts, strict=True))
    yield Row("First token of a chat's tenth turn, SmolLM2-1.7B", "s", tenth, "its second turn", second, 1 / 1.3)

    words = " ".join(paragraph["context"] for paragraph in inputs.paragraphs(8)).split()
    message = f"{' '.join(words[:310])}\n\nWhat is this about?"
    tokens = ours.reply(inputs.empty_home, [[message]], "--max-tokens", 1)[0]["calls"][0]["prompt_tokens"]
    first, memory = map(median, zip(*(ours.cold_start(inputs.empty_home, message) for _ in range(3)), strict=True))
    yield Row(f"`ask` with {tokens} prompt tokens, from start to first token", "s", first, "the limit", 3.0, 1.0)
    yield Row("Its peak memory", "GB", memory, "the limit", 2.5, 1.0)


def search(inputs: Inputs) -> Iterator[Row]:
    texts = [question for question, _ in inputs.questions(50)] + [turns[-1] for turns in inputs.dialogues(50)]
    (path := inputs.work / "questions.jsonl").write_text(ours.as_lines([[text] for text in texts]))
    found = ours.run(inputs.large_home, "bench", "--search", path)[0]
    work = f"Search in {found['passages']:,} passages before reranking, 95th percentile"
    yield Row(work, "ms", found["p95_ms_before_reranking"], "the limit", 50, 1.0)
    yield Row("Its recall of the ten nearest vectors", "", found["recall_at_10"], "the limit", 0.98, 1.0)


GROUPS: dict[str, Callable[[Inputs], Iterator[Row]]] = {
    group.__name__: group
    for group in (knowee, grounded, prompts, decoding, streams, embedding, training, waiting, search)
}
