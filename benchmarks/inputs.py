"""Real text for the timings, from a folder of public data sets. Stores are built once, in the work folder."""

import gzip
import json
import random
import shutil
import tarfile
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import ours

T = TypeVar("T")
SOURCES = ["goemotions", "dailydialog", "personachat", "atomic", "wizard-of-wikipedia"]


def read(path: Path) -> str:
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


class Inputs:
    def __init__(self, data: Path, work: Path, seed: int) -> None:
        self.data, self.work, self.seed = data, work, seed
        self.empty_home = work / "empty"

    def find(self, pattern: str) -> Path:
        found = sorted(self.data.glob(pattern))
        if not found:
            raise SystemExit(f"{self.data} has no {pattern}; docs/performance.md says where to get it")
        return found[0]

    def sample(self, items: list[T], count: int) -> list[T]:
        return random.Random(self.seed).sample(items, count)

    @cached_property
    def articles(self) -> list[ours.Json]:
        return list(json.loads(read(self.find("squad2/dev*")))["data"])

    def paragraphs(self, count: int) -> list[ours.Json]:
        return self.sample([paragraph for article in self.articles for paragraph in article["paragraphs"]], count)

    def questions(self, count: int) -> list[tuple[str, str]]:
        """Each with the paragraph that answers it."""
        paragraphs = (paragraph for article in self.articles for paragraph in article["paragraphs"])
        pairs = [(qa["question"], one["context"]) for one in paragraphs for qa in one["qas"] if not qa["is_impossible"]]
        return self.sample(pairs, count)

    def dialogues(self, count: int, least_turns: int = 1) -> list[list[str]]:
        sets = (
            json.loads(read(self.find(f"knowee-release/{name}/test.json*")))
            for name in ("dailydialog", "empathetic", "persona_chat", "open_dialog_kg")
        )
        dialogues = [case["dialogue"] for cases in sets for case in cases]
        return self.sample([turns for turns in dialogues if len(turns) >= least_turns], count)

    def sentences(self, count: int) -> list[str]:
        return self.sample(
            [line.split("\t")[0] for line in read(self.find("goemotions/test.tsv*")).splitlines()], count
        )

    def home(self, name: str) -> tuple[Path, bool]:
        """A home folder, and whether it is yet to be filled."""
        return self.work / name, not (self.work / name / "ready").exists()

    @cached_property
    def knowee_home(self) -> Path:
        home, is_new = self.home("knowee")
        for source in SOURCES if is_new else []:
            ours.run(home, "sources", "import", source, self.find(source))
        (home / "ready").touch()
        return home

    @cached_property
    def squad_home(self) -> Path:
        home, is_new = self.home("squad")
        if is_new:
            (folder := home / "articles").mkdir(parents=True, exist_ok=True)
            for article in self.articles:
                texts = [f"# {article['title'].replace('_', ' ')}", *(one["context"] for one in article["paragraphs"])]
                (folder / f"{article['title']}.md").write_text("\n\n".join(texts))
            ours.run(home, "docs", "add", folder)
        (home / "ready").touch()
        return home

    @cached_property
    def large_home(self) -> Path:
        """Manual pages, SQuAD's articles, and a passage for each row of EmpatheticDialogues and GoEmotions."""
        home, is_new = self.home("large")
        if is_new:
            folder = home / "texts"
            if not folder.exists():
                shutil.copytree(self.squad_home / "articles", folder)
                for archive in ("manpages/*.tar.gz", "empatheticdialogues/*.tar.gz"):
                    with tarfile.open(self.find(archive)) as files:
                        files.extractall(folder, filter="data")
                (folder / "comments.tsv").write_text("text\tlabels\tid\n" + read(self.find("goemotions/train.tsv*")))
            ours.run(home, "docs", "add", folder)
        (home / "ready").touch()
        return home
