"""Score replies with the Python tools that define the metrics, to check and time `conversant score`.

    python tools/peer_scores.py REPLIES.txt REFERENCES.txt

Each file has one text a line. Prints the scores and the seconds that each tool took, as JSON. Needs sacrebleu,
rouge-score, pycocoevalcap (whose BLEU nlg-eval uses) and nltk with its punkt_tab data.
"""

import json
import re
import string
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from nltk import ngrams, word_tokenize
from nltk.stem.snowball import EnglishStemmer
from nltk.translate.meteor_score import single_meteor_score
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import corpus_bleu

Pairs = list[tuple[str, str]]
Scores = dict[str, float]


class NoSynonyms:
    """Stands in for WordNet, which turns METEOR's third stage off."""

    def synsets(self, _word: str) -> list[object]:
        return []


def sacrebleu(pairs: Pairs) -> Scores:
    replies, references = zip(*pairs, strict=True)
    return {"bleu": corpus_bleu(replies, [references], force=True).score}


def nlg_eval(pairs: Pairs) -> Scores:
    scorer = BleuScorer(n=4)
    for reply, reference in pairs:
        scorer += (reply, [reference])
    return {f"bleu-{n}": 100 * score for n, score in enumerate(scorer.compute_score(option="closest")[0], 1)}


def rouge_score(pairs: Pairs) -> Scores:
    names = {"rouge1": "rouge-1", "rouge2": "rouge-2", "rougeL": "rouge-l"}
    scorer = RougeScorer(list(names))
    scores = [scorer.score(reference, reply) for reply, reference in pairs]
    return {ours: 100 * fmean(score[theirs].fmeasure for score in scores) for theirs, ours in names.items()}


def nltk(pairs: Pairs) -> Scores:
    words = [(word_tokenize(reply), word_tokenize(reference)) for reply, reference in pairs]
    stages = {"stemmer": EnglishStemmer(), "wordnet": NoSynonyms()}
    scores = {
        "meteor": 100 * fmean(single_meteor_score(reference, reply, **stages) for reply, reference in words),
        "length": fmean(len(reply) for reply, _ in words),
    }
    for n in (1, 2):
        pool = [ngram for reply, _ in words for ngram in ngrams(reply, n)]
        scores[f"distinct-{n}"] = 100 * len(set(pool)) / max(len(pool), 1)
    return scores


def word_f1(pairs: Pairs) -> Scores:
    """Written from ParlAI's definition, since ParlAI itself brings a whole training stack with it."""
    to_spaces = str.maketrans(string.punctuation, " " * len(string.punctuation))

    def bag(text: str) -> Counter[str]:
        return Counter(re.sub(r"\b(?:the|an?)\b", " ", text.lower().translate(to_spaces)).split())

    bags = [(bag(reply), bag(reference)) for reply, reference in pairs]
    return {"f1": fmean(200 * (ours & gold).total() / max(ours.total() + gold.total(), 1) for ours, gold in bags)}


TOOLS = [sacrebleu, nlg_eval, rouge_score, nltk, word_f1]


def main() -> None:
    replies, references = (Path(path).read_text("utf-8").removesuffix("\n").split("\n") for path in sys.argv[1:])
    pairs = list(zip(replies, references, strict=True))
    scores: Scores = {}
    seconds: Scores = {}
    for tool in TOOLS:
        start = time.perf_counter()
        scores |= tool(pairs)
        seconds[tool.__name__] = round(time.perf_counter() - start, 2)
    print(json.dumps({**scores, "seconds": seconds}))


if __name__ == "__main__":
    main()
