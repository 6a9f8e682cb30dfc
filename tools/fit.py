"""Fits the weights and thresholds in src/fitted.toml of the engine crate, and two of its classifiers, for the default models.

    python tools/document_sets.py DATA SETS
    python tools/fit.py DATA SETS classifiers rank rerank decision check vote

Each step builds the engine with the weights so far, reads the scores that it traces on validation data, and rewrites its
own tables. So the steps must run in this order, and no score is computed twice. Nothing is fitted to a test split or to
RAGTruth. It needs numpy.
"""

import argparse
import csv
import gzip
import json
import random
import re
import subprocess
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from document_sets import Line, content_words, read_lines, sentences

ROOT = Path(__file__).resolve().parent.parent
FITTED = ROOT / "crates/conversant/src/fitted.toml"
STARTER = ROOT / "crates/conversant/starter"
MTRAG = ["mtrag-clapnq", "mtrag-cloud", "mtrag-govt"]
DOC2DIAL = ["doc2dial-dmv", "doc2dial-ssa"]
# How many answerable turns of each set are used. The suite and all unanswerable turns are used whole.
TURNS = {**dict.fromkeys(MTRAG, 130), **dict.fromkeys(DOC2DIAL, 150), "man": 160, "squad": 120, "clapnq": 120}
TURNS_FOR_VOTES = {**dict.fromkeys(MTRAG, 14), "clapnq": 18}
BUDGET_WORDS = 600

PARTS = ("", "previous_", "reply_", "older_")
RANK = [f"{part}{score}{brief}" for part in PARTS for score in ("cosine", "keywords") for brief in ("", "_if_brief")]
RANK += ["coverage", "title", "previous_title", "flag", "keywords_root", "reply_cosine_squared"]
RANK += ["context", "context_squared", "context_keywords_root", "context_by_cosine"]
RANK += [f"{score}_by_{other}" for score in ("context", "cosine") for other in ("best_match", "continuity")]
RERANK = ["rank", "reranked", "reranker", "reranker_if_brief", "reranker_if_first", "best_in_file"]
OF_MESSAGE = ["cosine", "coverage", "lacking", "lacking_name", "smallness"]
OF_CONTEXT = ["follows", "brevity_if_follows", "previous_cosine", "reply_cosine"]
ANSWERABLE = [*OF_MESSAGE, "follows", "brevity_if_follows", "flag", "reranker", "reranker_if_follows"]
ANSWERABLE += ["reranker_if_small", "verifier", "verifier_if_follows"]
RIVAL = ["rival_gap", "rival_overlap", "rival_file_name", "rival_heading", "rival_keywords"]
BY_WORDS = ["coverage", "premise_coverage", "pair_coverage", "new_words", "length"]
CHANGES = [f"{kind}_{change}" for kind in ("value", "name") for change in ("outside_nearest", "moved", "replaced")]
CHANGES += ["negation_added", "negation_dropped", "negation_outside_premise"]

Scores = dict[str, float]
Table = dict[str, Any]


@dataclass
class Choice:
    """Alternatives with the share of the probability that each should get. A yes or no is a choice of two."""

    alternatives: list[Scores]
    shares: list[float]
    weight: float = 1.0


def fit_choices(choices: Sequence[Choice], names: list[str], penalty: float) -> Scores:
    """Conditional logistic regression with a ridge penalty on standardised scores, by Newton's method."""
    matrices = [np.array([[one.get(name, 0.0) for name in names] for one in c.alternatives]) for c in choices]
    ridge = penalty * np.diag(np.concatenate(matrices).var(axis=0) + 1e-6)
    weights = np.zeros(len(names))
    for _ in range(40):
        gradient, hessian = ridge @ weights, ridge.copy()
        for matrix, choice in zip(matrices, choices):
            logits = matrix @ weights
            shares = np.exp(logits - np.logaddexp.reduce(logits))
            centred = matrix - shares @ matrix
            gradient += choice.weight * (shares - np.array(choice.shares)) @ matrix
            hessian += choice.weight * centred.T @ (centred * shares[:, None])
        weights -= 0.5 * np.linalg.solve(hessian, gradient)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights)}


def sums(table: Table, rows: Sequence[Scores]) -> Any:
    weights = table["weights"].items()
    return np.array([table["bias"] + sum(w * row.get(name, 0.0) for name, w in weights) for row in rows])


def fit_groups(groups: dict[str, tuple[bool, float, list[Scores]]], names: list[str], penalty: float = 3.0) -> Table:
    """Logistic regression. Each group has its answer, the number of examples that it counts as, and its rows."""
    choices = [
        Choice([{**row, "bias": 1.0}, {}], [float(answer), float(not answer)], count / len(rows))
        for answer, count, rows in groups.values()
        for row in rows
    ]
    weights = fit_choices(choices, ["bias", *names], penalty)
    return {"bias": weights.pop("bias"), "threshold": 0.0, "weights": weights}


def cut_at(table: Table, rows: Sequence[Scores], below: float, groups: dict[str, Any]) -> Table:
    """Sets the threshold that this share of the `rows` is `below`, and prints how many of each group reach it."""
    threshold = round(float(np.quantile(sums(table, rows), below)), 3)
    reached = (
        f"{name} {np.mean(sums(table, own) >= threshold):.0%} of {len(own)}" for name, (_, _, own) in groups.items()
    )
    print(f"  from {threshold}:", ", ".join(reached))
    return {**table, "threshold": threshold}


class Engine:
    """The engine as it is built now. With `reuse`, what an earlier run traced is read again."""

    def __init__(self, sets: Path, work: Path, build: list[str], reuse: bool) -> None:
        self.sets, self.work, self.build, self.reuse = sets, work, build, reuse
        self.home = ["--home", str(work / "home")]

    def run(self, key: str, program: str, arguments: list[str], lines: list[Line]) -> list[Any]:
        saved = self.work / f"{key}.jsonl"
        if not (self.reuse and saved.exists()):
            text = "".join(json.dumps(line) + "\n" for line in lines).encode()
            command = [str(ROOT / "target/release" / program), *arguments]
            saved.write_bytes(subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True).stdout)
        return read_lines(saved)

    def trace(self, step: str, name: str, lines: list[Line], command: list[str]) -> list[tuple[Line, Any]]:
        """Each line with its record, over the documents of the set or suite collection with `name`."""
        key, folder = f"{step}-{name.replace('/', '-')}", ROOT / "evaluation" if "/" in name else self.sets
        collection = ["--collection", name, *self.home]
        self.run(f"{key}-added", "conversant", ["docs", "add", str(folder / name / "docs"), "--json", *collection], [])
        arguments = [*command, "--json", "--trace", "--jobs", "2", "--without", "emotion,topic,persona,event"]
        dialogues = [{"messages": line["messages"]} for line in lines]
        return list(zip(lines, self.run(key, "conversant", [*arguments, *collection], dialogues), strict=True))

    def collections(self, turns: dict[str, int]) -> Iterator[tuple[str, list[Line]]]:
        for name, count in turns.items():
            unanswerable = self.sets / name / "validation-unanswerable.jsonl"
            lines = read_lines(self.sets / name / "validation.jsonl")[:count]
            yield name, lines + (read_lines(unanswerable)[:count] if unanswerable.exists() else [])
        for cases in sorted((ROOT / "evaluation/suite").glob("*/cases.jsonl")):
            yield f"suite/{cases.parent.name}", read_lines(cases)


def family(name: str) -> str:
    return name if name == "squad-left-out" else name.split("/")[0].split("-")[0]


def action(line: Line) -> str:
    return str(line.get("expect", {}).get("action", "answer" if line["gold"] else "not_found"))


def is_gold(line: Line, hit: Line) -> bool:
    return any(hit["path"].endswith(f"/{name}") for name in line["gold"])


def usefulness(line: Line, hit: Line) -> float:
    """Zero outside the gold files, and inside them by how much of the reference's evidence a passage has."""
    evidence = content_words(line.get("gold_text") or line["response"])
    has_expected = any(text in hit["text"] for text in line.get("expect", {}).get("contains", []))
    overlap = len(evidence & content_words(hit["text"])) / max(len(evidence), 1)
    return is_gold(line, hit) * (0.1 + overlap + 0.5 * has_expected) ** 2


def merit_of_choice(line: Line, hits: list[Line], scores: Any, repeat: float, margin: float) -> float:
    """Fills the budget as the engine does. A gold file and the reference's words count for it, and its length against."""
    earlier: Counter[str] = Counter()
    ranked = []
    for place in np.argsort(-scores):
        ranked.append((scores[place] + repeat * earlier[hits[place]["path"]], place))
        earlier[hits[place]["path"]] += 1
    chosen, words = [], 0
    for score, place in sorted(ranked, reverse=True):
        length = len(hits[place]["text"].split())
        if score >= scores.max() - margin and words + length <= BUDGET_WORDS:
            chosen.append(hits[place])
            words += length
    evidence = content_words(line.get("gold_text") or line["response"])
    covered = len(evidence & content_words(" ".join(hit["text"] for hit in chosen))) / max(len(evidence), 1)
    return any(is_gold(line, hit) for hit in chosen) + 0.5 * covered - 0.05 * words / BUDGET_WORDS


def fit_ranking(engine: Engine, step: str, names: list[str]) -> dict[str, Table]:
    choices, turns = [], []
    for name, lines in engine.collections(TURNS):
        answerable = [line for line in lines if action(line) == "answer"]
        for line, record in engine.trace(step, name, answerable, ["explore", "--method", "rag"]):
            hits = record["trace"]["chosen"] + record["trace"]["rejected"]
            useful = [usefulness(line, hit) for hit in hits]
            if sum(useful) > 0 and (step == "rank" or "reranker" in hits[0]["scores"]):
                choices.append(Choice([hit["scores"] for hit in hits], [one / sum(useful) for one in useful]))
                turns.append((line, hits))
    weights = fit_choices(choices, names, 1.0)
    scores = [sums({"bias": 0.0, "weights": weights}, choice.alternatives) for choice in choices]
    repeats = (0.0, -0.25, -0.5, -0.75) if step == "rerank" else (0.0,)
    merit, repeat, margin = max(
        (np.mean([merit_of_choice(*turn, own, repeat, margin) for turn, own in zip(turns, scores)]), repeat, margin)
        for repeat in repeats
        for margin in (2.0, 3.0, 4.0, 5.0)
    )
    print(f"  merit {merit:.3f} over {len(turns)} turns, with margin {margin} and {repeat} for each repeat of a file")
    return {
        step: {"bias": 0.0, "threshold": margin, "weights": weights | ({"earlier_in_file": repeat} if repeat else {})}
    }


def fit_classifiers(engine: Engine) -> dict[str, Table]:
    """The starter examples alone are too tidy: real questions get rare intents, and real prose is taken for instructions."""
    rng, real = random.Random(0), {"intents": list[tuple[str, str]](), "sentences": list[tuple[str, str]]()}
    for name in [*MTRAG, *DOC2DIAL, "man", "clapnq"]:
        for line in read_lines(engine.sets / name / "validation.jsonl")[:250]:
            message = line["messages"][-1]["content"].strip()
            if message.endswith("?") or name in ("man", "clapnq"):
                real["intents"].append((message, "lookup"))
        files = sorted((engine.sets / name / "docs").iterdir())
        texts = (re.sub(r"\n +", " ", file.read_text()) for file in rng.sample(files, min(len(files), 400)))
        prose = [sentence for text in texts for sentence in sentences(text)[:200] if 8 <= len(sentence.split()) <= 70]
        real["sentences"] += [(sentence, "claim") for sentence in rng.sample(prose, min(len(prose), 700))]
    config = engine.work / "kinds.toml"
    config.write_text("".join(f"[[kinds]]\nname = '{kind}'\n" for kind in real))
    for kind, examples in real.items():
        rows = (" ".join(text.replace('"', "").split()) + f"\t{label}\n" for text, label in examples)
        table = engine.work / f"{kind}.tsv"
        table.write_text((STARTER / table.name).read_text() + "".join(rows))
        for step, path in [("import", table), ("weights", STARTER / f"{kind}.weights")]:
            command = ["sources", step, kind, str(path), "--config", str(config), *engine.home]
            subprocess.run([str(ROOT / "target/release/conversant"), *command], check=True)
    return {}


def examples_of(*intents: str) -> list[str]:
    rows = (row.split("\t") for row in (STARTER / "intents.tsv").read_text().splitlines())
    return [message for message, intent in rows if intent in intents]


def answerability_groups(traced: list[tuple[str, Line, Any]]) -> dict[str, tuple[bool, float, list[Scores]]]:
    """The turns in which a fact is asked for, by set. Refusing wrongly counts more than answering wrongly."""
    groups: dict[str, tuple[bool, float, list[Scores]]] = {}
    for name, line, record in traced:
        is_found = any(is_gold(line, hit) for hit in record["trace"]["chosen"])
        if "verifier" in record["trace"]["scores"] and (
            action(line) == "not_found" or action(line) == "answer" and is_found
        ):
            key = family(name) if is_found else f"{family(name)} unanswerable"
            groups.setdefault(key, (is_found, (400.0 if "/" in name else 150.0) if is_found else 100.0, []))[2].append(
                record["trace"]["scores"]
            )
    return groups


def fit_decision(engine: Engine) -> dict[str, Table]:
    rng, chat, traced = random.Random(0), examples_of("talk", "advice", "recall"), []
    collections = [
        *engine.collections(TURNS),
        ("squad-left-out", read_lines(engine.sets / "squad-left-out/validation.jsonl")[:100]),
    ]
    elsewhere = [line for name, lines in collections if name in DOC2DIAL or "/" in name for line in lines]
    for name, lines in collections:
        # Talk, at the start and in the middle of a conversation, and whole conversations about some other documents.
        before: list[list[Line]] = [rng.choice([[], line["messages"][:-1]]) for line in rng.sample(lines, 16)]
        talk = [{"messages": [*said, {"role": "user", "content": rng.choice(chat)}], "kind": "chat"} for said in before]
        strangers = [{**line, "kind": "elsewhere"} for line in rng.sample(elsewhere, 14) if line not in lines]
        extra = [{**line, "gold": [], "expect": {"action": line["kind"]}} for line in talk + strangers]
        traced += [(name, *pair) for pair in engine.trace("decision", name, lines + extra, ["explore"])]

    def rows(is_wanted: Callable[[str, Line], bool], needs: str = "cosine") -> list[Scores]:
        scores = (record["trace"]["scores"] for name, line, record in traced if is_wanted(name, line))
        return [row for row in scores if needs in row]

    answers, chats = rows(lambda _, line: action(line) == "answer"), rows(lambda _, line: action(line) == "chat")
    groups = {
        "answers": (True, 500.0, answers),
        "doc2dial": (True, 200.0, rows(lambda name, line: name in DOC2DIAL and action(line) == "answer")),
        "situations": (
            True,
            100.0,
            rows(lambda _, line: line.get("kind") in ("situation", "upset") and bool(line["gold"])),
        ),
        "elsewhere": (False, 500.0, rows(lambda _, line: action(line) == "elsewhere")),
        "opening talk": (False, 300.0, [row for row in chats if not row["follows"]]),
    }
    tables = {"relevant": cut_at(fit_groups(groups, OF_MESSAGE + OF_CONTEXT), groups["elsewhere"][2], 0.9, groups)}
    tables["may_help"] = cut_at(tables["relevant"], groups["situations"][2], 0.1, groups)
    groups = {"answers": (True, 500.0, answers), "talk": (False, 500.0, chats)}
    tables["called_for"] = cut_at(fit_groups(groups, [*OF_MESSAGE, "reranker"]), chats, 0.97, groups)

    groups = answerability_groups(traced)
    # The model and the check come later and refuse too, so this must refuse little. The suite's answers are hardest to see.
    answerable = groups["suite"][2]
    tables["answerable"] = cut_at(fit_groups(groups, ANSWERABLE), answerable, 0.02, groups)
    # A question in another language has fewer words in common with its answer, since they are not stemmed.
    by_words = fit_groups(groups, ["cosine", "follows", "brevity_if_follows", "lacking", "smallness"])
    tables["answerable_by_words"] = cut_at(by_words, answers, 0.0, groups)

    clear = rows(lambda _, line: action(line) == "answer", "rival_gap")
    groups = {
        "unclear": (True, 40.0, rows(lambda _, line: action(line) == "clarify", "rival_gap")),
        "clear": (False, 200.0, clear),
    }
    tables["ambiguous"] = cut_at(fit_groups(groups, RIVAL), clear, 0.99, groups)
    return tables


def fit_vote(engine: Engine) -> dict[str, Table]:
    traced = []
    for name, lines in engine.collections(TURNS_FOR_VOTES):
        answerable = [line for line in lines if action(line) == "answer"]
        asked = answerable[:: 4 if "/" in name else 1] + [line for line in lines if action(line) == "not_found"]
        traced += [(name, *pair) for pair in engine.trace("vote", name, asked, ["reply", "--max-tokens", "1"])]
    groups = answerability_groups([one for one in traced if "vote" in one[2]["trace"]["scores"]])
    # In a conversation the two are hard to tell apart, and few turns are unanswerable.
    groups["mtrag unanswerable"] = (False, 25.0, groups["mtrag unanswerable"][2])
    answerable = [row for answer, _, own in groups.values() if answer for row in own]
    return {
        "answerable_with_vote": cut_at(
            fit_groups(groups, ["answerable", "vote", "follows", "smallness"]), answerable, 0.03, groups
        )
    }


def answers_to_check(data: Path, sets: Path) -> dict[str, list[Line]]:
    def answered(name: str, line: Line, text: str, gold: list[str]) -> Line:
        passages = [(sets / name / "docs" / file).read_text() for file in gold]
        return {"question": line["messages"][-1]["content"], "passages": passages, "answer": text}

    def without_its_evidence(line: Line) -> Line:
        """One sentence of an answer, with passages that lack the three sentences nearest to it."""
        claim = max(sentences(line["answer"]), key=len)
        known = [sentence for passage in line["passages"] for sentence in sentences(passage)]
        nearest = sorted(known, key=lambda sentence: -len(content_words(claim) & content_words(sentence)))[:3]
        return {**line, "answer": claim, "passages": [" ".join(one for one in known if one not in nearest)]}

    mtrag = [
        answered(name, line, line["response"], line["gold"])
        for name in MTRAG
        for line in read_lines(sets / name / "validation.jsonl")
    ]
    groups = {"mtrag": mtrag[::2], "mtrag without evidence": [without_its_evidence(line) for line in mtrag]}
    for group, file in [("changed", "validation"), ("unchanged", "validation-unchanged")]:
        lines = (line for line in read_lines(sets / f"changed/{file}.jsonl") if line["source"] == "mtrag")
        groups[group] = [answered("changed", line, line["response"], line["gold"]) for line in lines]
    for cases in sorted((ROOT / "evaluation/suite").glob("*/cases.jsonl")):
        for line in (line for line in read_lines(cases) if action(line) == "answer" and line["kind"] != "language"):
            passages = [
                (cases.parent / "docs" / file).read_text() for file in line["gold"] if file.endswith((".md", ".txt"))
            ]
            if passages:
                groups.setdefault("suite", []).append(
                    {"question": line["messages"][-1]["content"], "passages": passages, "answer": line["response"]}
                )
    with gzip.open(data / "begin/begin_dev_wow.tsv.gz", "rt") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            line = {"question": row["message"], "passages": [row["knowledge"]], "answer": row["response"]}
            if len(sentences(row["response"])) == 1 and row["begin_label"] != "Generic":
                groups.setdefault(
                    "begin" if row["begin_label"].startswith("Fully") else "begin unsupported", []
                ).append(line)
    return groups


def fit_check(engine: Engine, data: Path) -> dict[str, Table]:
    rows = {}
    for name, lines in answers_to_check(data, engine.sets).items():
        checked = (one for answer in engine.run(f"check-{name}", "examples/verify", [], lines) for one in answer)
        claims = (one["scores"] for one in checked if len(one["text"].split()) > 3 and "entailment" in one["scores"])
        # A sentence that is a remark, or is withheld for a literal from nowhere, never reaches these weights.
        rows[name] = [row for row in claims if row["remark"] + row["decline"] < 0.5 and not row["unknown_literal"]]
    counts = {
        "mtrag": 500.0,
        "suite": 150.0,
        "begin": 100.0,
        "mtrag without evidence": 300.0,
        "begin unsupported": 200.0,
    }
    groups = {name: (" " not in name, count, rows[name]) for name, count in counts.items()}
    tables = {
        "supported": cut_at(fit_groups(groups, ["entailment", "pair_coverage"]), rows["mtrag"], 0.075, groups),
        "supported_by_words": cut_at(fit_groups(groups, BY_WORDS), rows["mtrag"], 0.1, groups),
    }
    counts = {"changed": 60.0, "unchanged": 150.0, "mtrag": 600.0, "suite": 200.0}
    groups = {name: (name == "changed", count, rows[name]) for name, count in counts.items()}
    contradicted = fit_groups(groups, [*CHANGES, "entailment", "contradiction", "pair_coverage"], 1.0)
    return {**tables, "contradicted": cut_at(contradicted, rows["changed"], 0.04, groups)}


def write(tables: dict[str, Table]) -> None:
    fitted = tomllib.loads(FITTED.read_text()) | tables
    text = f"# Written by tools/fit.py. src/fitted.rs says what each table decides.\nvoters = {json.dumps(fitted.pop('voters'))}\n"
    for name, table in fitted.items():
        text += (
            f"\n[{name}]\nbias = {float(table['bias'])}\nthreshold = {float(table['threshold'])}\n\n[{name}.weights]\n"
        )
        text += "".join(f"{score} = {float(weight)}\n" for score, weight in table["weights"].items())
    FITTED.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits the engine's weights to the scores that it traces.")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("sets", type=Path, help="the folder that tools/document_sets.py wrote")
    parser.add_argument("steps", nargs="+", choices=["classifiers", "rank", "rerank", "decision", "check", "vote"])
    parser.add_argument("--work", type=Path, default=ROOT / "runs/fit", help="keeps the store and the traces")
    parser.add_argument("--build", default="cargo build --release", help="the command that builds the engine")
    parser.add_argument("--reuse", action="store_true", help="read the traces of an earlier run where there are any")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    engine = Engine(arguments.sets.resolve(), arguments.work, arguments.build.split(), arguments.reuse)
    steps: dict[str, Callable[[], dict[str, Table]]] = {
        "classifiers": lambda: fit_classifiers(engine),
        "rank": lambda: fit_ranking(engine, "rank", RANK),
        "rerank": lambda: fit_ranking(engine, "rerank", RERANK),
        "decision": lambda: fit_decision(engine),
        "check": lambda: fit_check(engine, arguments.data),
        "vote": lambda: fit_vote(engine),
    }
    for step in arguments.steps:
        print(step, flush=True)
        subprocess.run([*engine.build, "--bin", "conversant", "--example", "verify"], cwd=ROOT, check=True)
        write(steps[step]())


if __name__ == "__main__":
    main()
