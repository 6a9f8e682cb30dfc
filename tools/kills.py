"""Kills `conversant` at random moments of each job that keeps state, and runs the job again until it ends.

    python tools/kills.py [--kills 200] [--only JOB]

After each kill the state must open and hold what had been reported. Each finished job must leave the state of one that
was never killed.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
BINARY = os.environ.get("CONVERSANT", str(ROOT / "target/release/conversant"))
STARTER = ROOT / "crates/conversant/starter"
TINY = ROOT / "crates/conversant-nn/tests/references/tiny-bert2trans"
T5 = "google/flan-t5-small"
TOWNS = ["Leeds", "York", "Bath", "Oslo", "Lima", "Cairo"]
PETS = ["cat", "dog", "horse", "rabbit", "parrot", "goat"]
USERS = [f"user{number}" for number in range(4)]


def start(folder: Path, command: str) -> subprocess.Popen[str]:
    own_cache = {"HF_HUB_CACHE": str(folder / "hub")} if "note.md" in command else {}
    arguments = [BINARY, "--json", "--home", ".", *command.split()]
    with (folder / "errors").open("w") as errors:
        return subprocess.Popen(
            arguments, cwd=folder, env=os.environ | own_cache, stdout=subprocess.PIPE, stderr=errors, text=True
        )


def run(folder: Path, command: str) -> str:
    process = start(folder, command)
    printed = process.communicate()[0]
    assert process.returncode == 0, (command, (folder / "errors").read_text())
    return printed


def digests(folder: Path, pattern: str) -> list[str]:
    return sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob(pattern) if path.is_file())


def facts(folder: Path) -> list[list[str]]:
    return [
        [fact["text"] for fact in json.loads(run(folder, f"memory export --user {user}"))["facts"]] for user in USERS
    ]


def check_remembered(folder: Path, printed: str) -> None:
    turns = [json.loads(line) for line in printed.splitlines(keepends=True) if line.endswith("\n")]
    known = facts(folder)
    for index, turn in enumerate(turns):
        lasting = [fact["text"] for fact in turn.get("remembered", []) if fact["aspect"] != "home"]
        assert set(lasting) <= set(known[index % len(USERS)]), (lasting, known)


def scores(folder: Path) -> object:
    lines = (folder / "runs/experiment/results.csv").read_text().splitlines()
    return [line for line in lines if "seconds" not in line]


@dataclass
class Job:
    command: str
    result: Callable[[Path], object]
    check: Callable[[Path, str], object] = lambda folder, _: run(folder, "sources list")
    saves_when_asked: bool = False
    """SIGTERM comes first, so that the kill falls while it saves."""


JOBS = {
    "importing": Job(
        f"sources import topic {STARTER}/occasions.tsv",
        lambda folder: (run(folder, "sources list"), run(folder, "sources weights topic w"), digests(folder, "w")),
    ),
    "indexing": Job(
        f"docs add {ROOT}/docs",
        lambda folder: (run(folder, "docs list"), run(folder, "docs search how is a store backed up")),
        lambda folder, _: run(folder, "docs list"),
    ),
    "remembering": Job(f"reply said.jsonl --model {T5} --max-tokens 2", facts, check_remembered),
    "downloading": Job("docs search shelf --docs note.md", lambda folder: digests(folder, "hub/*/snapshots/*/**/*")),
    "evaluating": Job("eval experiment.toml --jobs 2", scores),
    "checkpointing": Job(
        f"train --data lessons.jsonl --out model --resume --encoder {TINY} --epochs 40 --set patience=99 --set batch=4 "
        "--set decoder-heads=2 --set decoder-inner-width=10 --set knowledge-tokens=16 --set history-tokens=16 "
        "--set reply-tokens=8",
        lambda folder: digests(folder, "model/model.safetensors"),
        lambda folder, _: (
            (folder / "model/model.safetensors").exists() and run(folder, "ask Hi --model model --method bert2trans")
        ),
        saves_when_asked=True,
    ),
}


def prepare(folder: Path) -> None:
    """The inputs, and a store whose classifiers have been fitted."""
    said = [f"I live in {town}. I have a {pet} called {town}y." for town, pet in zip(TOWNS, PETS, strict=True)]
    lessons = [
        {"dialogue": [f"{one}?"], "knowledge": other, "response": f"Use {other}."} for one in TOWNS for other in TOWNS
    ]
    files = {
        "said.jsonl": [{"dialogue": [text], "user": user} for text in said for user in USERS],
        "lessons.jsonl": lessons,
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "note.md").write_text("The spare key is on the top shelf.")
    (folder / "experiment.toml").write_text(
        f"settings = {{model = '{T5}', max-tokens = 24}}\nsets = [{{name = 'a', path = 'lessons.jsonl'}}]\nsystems = [{{name = 'plain'}}]"
    )
    run(folder, "explore said.jsonl")


def torment(job: Job, kills: int, template: Path) -> int:
    """Returns how many killed jobs were finished and compared."""
    folder, finished = template.with_name("home"), 0
    shutil.copytree(template, folder)
    began = time.perf_counter()
    run(folder, job.command)
    seconds, want = time.perf_counter() - began, job.result(folder)
    while kills:
        shutil.rmtree(folder)
        shutil.copytree(template, folder)
        was_killed = False
        for _ in range(min(kills, 4)):
            process = start(folder, job.command)
            time.sleep(random.uniform(0, seconds) / (1 + was_killed))
            if job.saves_when_asked:
                process.terminate()
                time.sleep(random.uniform(0, 0.006))
            process.kill()
            printed = process.communicate()[0]
            if job.saves_when_asked and process.returncode >= 0:
                continue
            assert process.returncode <= 0, (folder / "errors").read_text()
            if process.returncode == 0:
                break
            kills, was_killed = kills - 1, True
            job.check(folder, printed)
        run(folder, job.command)
        got = job.result(folder)
        assert got == want, (got, want)
        finished += was_killed
    shutil.rmtree(folder)
    return finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="shared between the jobs")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    kills = -(-arguments.kills // len(arguments.only))
    with tempfile.TemporaryDirectory() as scratch:
        prepare(template := Path(scratch) / "template")
        for name in arguments.only:
            print(
                f"{name}: {kills} kills in {torment(JOBS[name], kills, template)} runs, which all ended alike",
                flush=True,
            )


if __name__ == "__main__":
    main()
