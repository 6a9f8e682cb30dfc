"""Turns public data into the sets on which conversations about documents are measured.

    python tools/document_sets.py DATA OUT

Each set gets OUT/SET/docs/ and the dialogue files validation.jsonl and test.jsonl. Turns that no document answers are
in validation-unanswerable.jsonl and test-unanswerable.jsonl. Lines are shuffled, so that the first few are a fair
sample. docs/evaluation.md describes the sets.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Line = dict[str, Any]
Documents = dict[str, str]

SEED = 0
SPLITS = ("validation", "test")
MAN_DIALOGUES = Path(__file__).resolve().parent.parent / "evaluation" / "man-pages.jsonl"


def read_lines(path: Path) -> list[Line]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines() if line.strip()]


def write_set(folder: Path, documents: Documents, lines: Iterable[Line]) -> None:
    """A line's `split` names its file. Unchanged documents are left alone, so that they need no indexing again."""
    docs = folder / "docs"
    docs.mkdir(parents=True, exist_ok=True)
    for stale in [path for path in docs.iterdir() if path.name not in documents]:
        stale.unlink()
    for name, text in documents.items():
        if not (docs / name).exists() or (docs / name).read_bytes() != text.encode():
            (docs / name).write_bytes(text.encode())
    files: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        files[line["split"]].append({field: value for field, value in line.items() if field != "split"})
    for name, members in files.items():
        random.Random(SEED).shuffle(members)
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in members)
        (folder / f"{name}.jsonl").write_text(text, encoding="utf-8")
    counts = ", ".join(f"{len(members)} {name}" for name, members in sorted(files.items()))
    print(f"{folder.name}: {len(documents)} documents, {counts}")


def split_of(key: str) -> str:
    return SPLITS[hashlib.sha256(key.encode()).digest()[0] % 2]


def question(text: str) -> list[Line]:
    return [{"role": "user", "content": text.strip()}]


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[a-z0-9)%\"' ]{2}[.!?])(?<!\bMr\.)(?<!\bSt\.)(?<!\bDr\.)\s+(?=[A-Z0-9\"])|\n+", text)
    return [part.strip() for part in parts if part.strip()]


def collections_in(folder: Path) -> Iterator[tuple[str, Documents, list[Line]]]:
    """The documents and cases of each collection, in the form that MTRAG, Doc2Dial and RAGTruth share."""
    documents: dict[str, Documents] = defaultdict(dict)
    for document in read_lines(folder / "documents.derived.jsonl.gz"):
        documents[document["collection"]][document["file"]] = document["text"]
    cases = read_lines(folder / "cases.derived.jsonl.gz")
    for name, files in sorted(documents.items()):
        yield name, files, [case for case in cases if case["collection"] == name]


def write_conversations(data: Path, out: Path) -> None:
    suffixes = {"answerable": "", "unanswerable": "-unanswerable"}
    for source in ("mtrag", "doc2dial", "ragtruth"):
        for name, documents, cases in collections_in(data / source):
            lines = []
            for case in cases:
                suffix = suffixes.get(case.pop("answerability", "answerable"))
                if suffix is not None:
                    lines.append({**case, "split": case["split"] + suffix})
            write_set(out / (source if name == source else f"{source}-{name}"), documents, lines)


def write_clapnq(data: Path, out: Path) -> None:
    names: dict[str, str] = {}
    titles: Counter[str] = Counter()
    lines = []
    for kind in ("answerable", "unanswerable"):
        for record in read_lines(data / "clapnq" / f"clapnq_dev_{kind}.jsonl.gz"):
            passage = record["passages"][0]
            if passage["text"] not in names:
                title = "_".join(re.findall(r"\w+", passage["title"]))[:80]
                titles[title.lower()] += 1
                names[passage["text"]] = f"{title}-{titles[title.lower()]}.txt"
            line = {"id": record["id"], "messages": question(record["input"]), "split": split_of(record["id"])}
            if kind == "answerable":
                answer = next(output["answer"] for output in record["output"] if output["answer"].strip())
                lines.append({**line, "response": answer, "gold": [names[passage["text"]]]})
            else:
                lines.append({**line, "gold": [], "split": line["split"] + "-unanswerable"})
    write_set(out / "clapnq", {name: text for text, name in names.items()}, lines)


def sentence_at(text: str, offset: int) -> str:
    end = 0
    for sentence in sentences(text):
        end = text.index(sentence, end) + len(sentence)
        if offset < end:
            return sentence
    return text


def write_squad(data: Path, out: Path) -> None:
    """The `response` is the article's sentence that holds the answer."""
    articles = json.loads(gzip.decompress((data / "squad2" / "dev-v2.0.half.json.gz").read_bytes()))["data"]
    documents, lines = {}, []
    for article in articles:
        name = f"{article['title']}.txt"
        documents[name] = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"]) + "\n"
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                if asked["is_impossible"]:
                    continue
                lines.append(
                    {
                        "id": asked["id"],
                        "split": split_of(asked["id"]),
                        "messages": question(asked["question"]),
                        "response": sentence_at(paragraph["context"], asked["answers"][0]["answer_start"]),
                        "gold": [name],
                        "expect": {"any": sorted({answer["text"] for answer in asked["answers"]})},
                    }
                )
    write_set(out / "squad", documents, lines)
    kept = dict(list(documents.items())[::2])
    others = (line for line in lines if line["gold"][0] not in kept)
    uncovered = ({**line, "gold": [], "expect": {"grounding": "not_found"}} for line in others)
    write_set(out / "squad-left-out", kept, uncovered)


def write_man_pages(data: Path, out: Path, dialogues: Path) -> None:
    if not dialogues.exists():
        print(f"man: skipped, since there is no {dialogues}")
        return
    documents = {}
    with tarfile.open(data / "manpages" / "man_txt_files.tar.gz") as archive:
        for member in archive:
            if member.isfile() and (page := archive.extractfile(member)):
                documents[Path(member.name).name] = page.read().decode(errors="replace")
    write_set(out / "man", documents, read_lines(dialogues))


NUMBER = re.compile(r"(?<![\w.,/:–-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w/:–-]|[.,]\d)")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,}){0,2}(?![\w'’-]| [A-Z])")
AUXILIARY = re.compile(r"\b(?:(is|are|was|were|will|must|should|can)( not|not)?|(does|do|did)( not)) (?=\w)")
# After these, another number may be true as well.
BOUND = re.compile(
    r"\b(than|over|under|least|most|to|about|around|approximately|nearly|within|between|and|or"
    r"|since|by|before|after|until|as of) (\W|(?-i:[A-Z])\w+ )?$",
    re.IGNORECASE,
)
# Before the verb, these make it part of a condition or of some other clause than the claim.
CLAUSE = re.compile(
    r"\b(if|when|whether|unless|once|while|that|which|who|what|how|where|some|many|no)\b", re.IGNORECASE
)
# Such a sentence speaks of the passages, or is no plain statement.
NO_STATEMENT = re.compile(r"passage|document|\bI\b|[?:*()]|^\W|^\d|^(yes|no)\b", re.IGNORECASE)
NEAR_VERBATIM = 0.8
SAME_SUBJECT = 0.4


def content_words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text.lower()) if len(word) > 3 or word.isdigit()}


@dataclass
class Claim:
    """A sentence of a reference answer that repeats a sentence of its gold passages nearly word for word."""

    line: Line
    text: str
    evidence: str
    passages: str
    # The passages' sentences on the same subject, with their neighbours. What occurs here might be true as well.
    context: str


def claims_in(line: Line, documents: Documents) -> Iterator[Claim]:
    passages = "\n".join(documents[name] for name in line["gold"])
    known = sentences(passages)
    known_words = [content_words(sentence) for sentence in known]
    for text in sentences(line["response"]):
        words = content_words(text)
        if not 5 <= len(words) <= 25 or not text.endswith(".") or NO_STATEMENT.search(text):
            continue
        if any(span in text or text in span for span in line.get("unsupported", [])):
            continue
        shares = [len(words & other) / len(words) for other in known_words]
        if max(shares) >= NEAR_VERBATIM:
            near = [place for place, share in enumerate(shares) if share >= SAME_SUBJECT]
            context = " ".join(" ".join(known[max(place - 1, 0) : place + 2]) for place in near)
            yield Claim(line, text, known[shares.index(max(shares))], passages, context)


def replaced(claim: Claim, old: re.Match[str], options: Iterable[str], rng: random.Random) -> str | None:
    """The claim with one of `options` for `old`, of which neither it nor its context holds any word."""
    taken = set(re.findall(r"\w+", f"{claim.text} {claim.context}".lower())) - {"000"}
    fresh = sorted({option for option in options if taken.isdisjoint(re.findall(r"\w+", option.lower()))})
    return claim.text[: old.start()] + rng.choice(fresh) + claim.text[old.end() :] if fresh else None


def is_year(number: str) -> bool:
    return re.fullmatch(r"1[5-9]\d\d|20\d\d", number) is not None


def change_number(claim: Claim, from_passages: bool, rng: random.Random) -> str | None:
    stated = NUMBER.findall(claim.evidence)
    exact = [old for old in NUMBER.finditer(claim.text) if not BOUND.search(claim.text[: old.start()])]
    numbers = [old for old in exact if old[0] in stated and not claim.text[old.end() :].startswith((" to ", " or "))]
    if not numbers:
        return None
    old = rng.choice(numbers)
    if from_passages:
        alike = (new for new in NUMBER.findall(claim.passages) if is_year(new) == is_year(old[0]))
        return replaced(claim, old, (new for new in alike if abs(len(new) - len(old[0])) <= 1), rng)
    place = len(old[0]) - 1 if is_year(old[0]) else 0
    options = (old[0][:place] + digit + old[0][place + 1 :] for digit in "23456789")
    return replaced(claim, old, (new for new in options if new not in claim.passages), rng)


class Names:
    """Tells names from other capitalised words: some word of a name is never in lower case in the documents."""

    def __init__(self, documents: Documents) -> None:
        text = "\n".join(documents.values())
        self.common = set(re.findall(r"\b[a-z]+\b", text))
        self.all = sorted({name[0] for name in self.find(text)})

    def find(self, text: str) -> list[re.Match[str]]:
        return [name for name in NAME.finditer(text) if not self.common.issuperset(name[0].lower().split())]

    def change(self, claim: Claim, from_passages: bool, rng: random.Random) -> str | None:
        names = [name for name in self.find(claim.text) if name[0] in claim.evidence]
        if not names:
            return None
        old = rng.choice(names)
        if from_passages:
            options = [name[0] for name in self.find(claim.passages)]
        else:
            options = [name for name in rng.sample(self.all, min(len(self.all), 50)) if name not in claim.passages]
        return replaced(claim, old, (new for new in options if (" " in new) == (" " in old[0])), rng)


def change_negation(claim: Claim, _from_passages: bool, _rng: random.Random) -> str | None:
    verb = AUXILIARY.search(claim.text)
    if verb is None or verb[0] not in claim.evidence or CLAUSE.search(claim.text[: verb.start()]):
        return None
    rest, word, is_negated = claim.text[verb.end() :], verb[1] or verb[3], bool(verb[2] or verb[4])
    if re.match(r"(only|also|no|never|often|sometimes|usually|either|both|still|just|always)\b", rest):
        return None
    if not is_negated and re.search(r"\b(not|no|never)\b|n['’]t", claim.evidence):
        return None
    opposite = word if is_negated else "cannot" if word == "can" else f"{word} not"
    return f"{claim.text[: verb.start()]}{opposite} {rest}"


def write_changed(data: Path, out: Path) -> None:
    """True sentences of MTRAG's and RAGTruth's answers with one change each. SPLIT-unchanged has the originals."""
    documents: Documents = {}
    claims: dict[str, Claim] = {}
    for source in ("mtrag", "ragtruth"):
        for _, files, cases in collections_in(data / source):
            documents |= files
            for case in cases:
                if case.get("answerability", "answerable") == "answerable":
                    # A question that stands alone, so that search is not what keeps a sentence from its mark.
                    messages = question(case.get("rewrite") or case["messages"][-1]["content"])
                    for claim in claims_in({**case, "messages": messages, "source": source}, files):
                        claims.setdefault(claim.evidence, claim)
    changes: dict[str, Callable[[Claim, bool, random.Random], str | None]] = {
        "number": change_number,
        "name": Names(documents).change,
        "negation": change_negation,
    }
    rng, lines = random.Random(SEED), []
    for split in SPLITS:
        members = [claim for claim in claims.values() if claim.line["split"] == split]
        by_kind: list[list[Line]] = []
        for kind, change in changes.items():
            rng.shuffle(members)
            made: list[Line] = []
            for claim in members:
                from_passages = kind != "negation" and len(made) % 2 == 0
                if text := change(claim, from_passages, rng):
                    line = {field: claim.line[field] for field in ("split", "messages", "gold", "source")}
                    line |= {"kind": kind + "-from-passages" * from_passages, "original": claim.text}
                    made.append({**line, "response": text, "unsupported": [text]})
            by_kind.append(made)
        changed = [line for one_of_each in zip(*by_kind) for line in one_of_each]
        originals = {line["original"]: line for line in changed}
        lines += changed
        for text, line in originals.items():
            lines.append({**line, "split": f"{split}-unchanged", "kind": "true", "response": text, "unsupported": []})
    write_set(out / "changed", {name: documents[name] for line in lines for name in line["gold"]}, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes the sets for conversations about documents.")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("out", type=Path, help="where to write a folder for each set")
    parser.add_argument("--man-dialogues", type=Path, default=MAN_DIALOGUES, help="dialogues over the man pages")
    arguments = parser.parse_args()
    for write in (write_conversations, write_clapnq, write_squad, write_changed):
        write(arguments.data, arguments.out)
    write_man_pages(arguments.data, arguments.out, arguments.man_dialogues)


if __name__ == "__main__":
    main()
