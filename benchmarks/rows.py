"""The rows of the table. A shared machine's speed drifts, so where it can be done the two sides take turns, input by
input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

import ctranslate2_peer
import ours
import torch_peer
from inputs import Inputs
from llama_peer import Llama
from timing import seconds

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


def means(rows: Iterable[Sequence[float]]) -> list[float]:
    return [mean(column) for column in zip(*rows, strict=True)]


def short(model: str) -> str:
    return Path(model).name.removesuffix("-Instruct")


def knowee(inputs: Inputs) -> Iterator[Row]:
    peer = ctranslate2_peer.answerer(T5, inputs.work)
    for method in ("knowee-coarse", "knowee-fine"):
        with ours.replying(inputs.knowee_home, "--model", T5, "--method", method) as reply:
            turns = map(reply, inputs.dialogues(12))
            own, theirs = means((turn["seconds"]["total"], seconds(partial(peer, turn["calls"]))) for turn in turns)
        yield Row(f"A `{method}` turn, Flan-T5-base", "s", own, "CTranslate2 int8", theirs, 2.5)


def grounded(inputs: Inputs) -> Iterator[Row]:
    for model, count in ((SMALL, 30), (LARGE, 10)):
        peers, options = [Llama(model, kind, inputs.work) for kind in ("Q8_0", "Q4_0")], ("--model", model, *GREEDY)
        times = []
        with ours.replying(inputs.squad_home, *options) as reply, ours.serving(inputs.squad_home, *options) as post:
            for question, _ in inputs.questions(count):
                turn, body = reply([question]), {"messages": [{"role": "user", "content": question}]}
                over_http = seconds(partial(post, "/v1/chat/completions", body))
                times.append((turn["seconds"]["total"], over_http, *(one.turn_seconds(turn["calls"]) for one in peers)))
        own, over_http, q8, q4 = means(times)
        yield Row(f"A grounded turn, {short(model)}", "s", own, "llama.cpp Q8_0", q8, 2.5)
        yield Row(f"A grounded turn, {short(model)}", "s", own, "llama.cpp Q4_0", q4, 1.5)
        yield Row(f"A grounded turn over HTTP, {short(model)}", "s", over_http, "llama.cpp Q8_0", q8, 2.5)


def prompts(inputs: Inputs) -> Iterator[Row]:
    for model in (SMALL, LARGE):
        for tokens, target in ((512, 2.0), (4096, 1.7)):
            runs = 3 if tokens == 512 else 1
            options = ("--prompt-only", "--prompt-tokens", tokens, "--context", 8192, "--runs", runs)
            bench = partial(ours.run, inputs.empty_home, "bench", "--model", model, *options)
            before = bench()
            # Q8_0 reads more slowly than Q4_0.
            rates = {
                "CTranslate2 int8": ctranslate2_peer.prompt_rate(model, inputs.work, tokens, runs),
                "transformers bf16": torch_peer.prompt_rate(model, tokens, runs),
                "llama.cpp Q4_0": Llama(model, "Q4_0", inputs.work).prompt_rate(tokens, runs),
            }
            own = mean(run["prompt_tokens_per_second"] for run in before + (bench() if runs > 1 else []))
            peer = max(rates, key=rates.__getitem__)
            yield Row(f"A prompt of {tokens:,} tokens, {short(model)}", "tokens/s", own, peer, rates[peer], target)


def decoding(inputs: Inputs) -> Iterator[Row]:
    story, copy = "Write a short story in which someone says:", "Copy out the text above, word for word."
    kinds = {
        "free text": ([f"{story} {turns[-1]}" for turns in inputs.dialogues(4)], 1.7),
        "answers from a passage": (
            [f"{text}\n\nAnswer in the text's own words: {q}" for q, text in inputs.questions(4)],
            2.5,
        ),
        "quotations": ([f"{paragraph['context']}\n\n{copy}" for paragraph in inputs.paragraphs(2)], 2.5),
    }
    for model in (SMALL, LARGE):
        peers = [Llama(model, "Q8_0", inputs.work, flash=flash) for flash in (True, False)]
        replying = partial(
            ours.replying, inputs.empty_home, "--model", model, "--method", "plain", "--max-tokens", 48, *GREEDY
        )
        with replying() as reply, replying("--no-drafts") as reply_slowly:
            for name, (messages, target) in kinds.items():
                # The tokens after each reply's first, and their seconds: ours, and then each peer's.
                counts = []
                for message in messages:
                    turn = reply([message])
                    call, took = turn["calls"][0], turn["seconds"]["total"] - turn["seconds"]["first_token"]
                    answers = [(len(tokens) - 1, taken) for tokens, taken in (peer.answer(call) for peer in peers)]
                    counts.append((call["output_tokens"] - 1, took, *answers[0], *answers[1]))
                    if reply_slowly([message])["reply"] != turn["reply"]:
                        raise SystemExit("drafts have changed a reply")
                totals = means(counts)
                own, *theirs = (tokens / took for tokens, took in zip(totals[::2], totals[1::2], strict=True))
                yield Row(f"Decoding {name}, {short(model)}", "tokens/s", own, "llama.cpp Q8_0", max(theirs), target)


def streams(inputs: Inputs) -> Iterator[Row]:
    for model in (SMALL, LARGE):
        own = ours.run(inputs.empty_home, "bench", "--model", model, "--runs", 3 if model == SMALL else 1)[0]
        for count, figure, target in ((1, "decode", 1.7), (8, "decode_8_streams", 3.0)):
            peers = (Llama(model, "Q8_0", inputs.work, count, flash) for flash in (True, False))
            peer = max(llama.streams_rate(512, 48 if count == 1 else 12) for llama in peers)
            work = f"Decoding {'one stream' if count == 1 else 'eight streams'} after 512 tokens, {short(model)}"
            yield Row(work, "tokens/s", own[f"{figure}_tokens_per_second"], "llama.cpp Q8_0", peer, target)


def embedding(inputs: Inputs) -> Iterator[Row]:
    peer, passages = ctranslate2_peer.embedder(MINILM, inputs.work), [one["context"] for one in inputs.paragraphs(400)]
    with ours.serving(inputs.empty_home, "--model", "google/flan-t5-small") as post:

        def embed(texts: list[str]) -> object:
            return post("/v1/embeddings", {"model": MINILM, "input": texts, "encoding_format": "base64"})

        for name, texts in (("sentences", inputs.sentences(4000)), ("passages", passages)):
            parts = [texts[first::8] for first in range(8)]
            peer(parts[0])
            own, theirs = means([seconds(partial(side, part)) / len(part) for side in (embed, peer)] for part in parts)
            yield Row(f"Embedding {name} over HTTP, MiniLM-L6", "texts/s", 1 / own, "CTranslate2 int8", 1 / theirs, 2.0)


def training(inputs: Inputs) -> Iterator[Row]:
    for encoder, name, target in ((MINILM, "MiniLM-L6", 1.5), (BERT, "BERT-base", 1.0)):
        own = ours.run(inputs.empty_home, "bench", "--training", encoder)[0]["training_examples_per_second"]
        yield Row(
            f"Training Bert2trans, {name}", "examples/s", own, "PyTorch bf16", torch_peer.training_rate(encoder), target
        )


def waiting(inputs: Inputs) -> Iterator[Row]:
    said = [turns[::2][:5] for turns in inputs.dialogues(8, least_turns=9)]
    chats, firsts = [first + second for first, second in zip(said[::2], said[1::2], strict=True)], []
    for index, messages in enumerate(chats):
        # Each tenth message is another chat's second, so that both turns read the same texts.
        text = "\n".join([*messages[:9], chats[index - 1][1]])
        turns = ours.run(inputs.empty_home, "chat", "--model", LARGE, "--max-tokens", 40, "--seed", 1, text=text)
        firsts.append([turns[at]["seconds"]["first_token"] for at in (1, 9)])
    second, tenth = means(firsts)
    yield Row("First token of a chat's tenth turn, SmolLM2-1.7B", "s", tenth, "its second turn", second, 1 / 1.3)

    words = " ".join(paragraph["context"] for paragraph in inputs.paragraphs(8)).split()
    message = f"{' '.join(words[:310])}\n\nWhat is this about?"
    tokens = ours.run(inputs.empty_home, "ask", message, "--model", LARGE, "--trace", "--max-tokens", 1)[0]["calls"][0][
        "prompt_tokens"
    ]
    first, memory = map(
        median, zip(*(ours.cold_start(inputs.empty_home, LARGE, message) for _ in range(3)), strict=True)
    )
    yield Row(
        f"`ask` with {tokens} prompt tokens, from start to first token, SmolLM2-1.7B", "s", first, "the limit", 3.0, 1.0
    )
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
