"""The release binary, run as a user runs it."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

BINARY = os.environ.get("CONVERSANT", str(Path(__file__).parent.parent / "target/release/conversant"))

Json = dict[str, Any]


def run(home: Path, *arguments: object, text: str = "") -> list[Json]:
    """What a command prints with `--json`."""
    command = [BINARY, "--json", "--home", str(home), *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def as_lines(dialogues: list[list[str]]) -> str:
    return "".join(json.dumps({"dialogue": turns}) + "\n" for turns in dialogues)


@contextmanager
def replying(home: Path, *arguments: object) -> Iterator[Callable[[list[str]], Json]]:
    """Starts `reply`, and gives a function from a dialogue to its record, with every call."""
    command = [BINARY, "reply", "--json", "--trace", "--seed", "1", "--home", str(home), *map(str, arguments)]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True, bufsize=1) as process:

        def reply(turns: list[str]) -> Json:
            assert process.stdin and process.stdout
            process.stdin.write(as_lines([turns]))
            return {"calls": [], **json.loads(process.stdout.readline())}

        reply(["Hello!"])
        yield reply


def cold_start(home: Path, model: str, message: str) -> tuple[float, float]:
    """For `ask`: the seconds from starting the process to its first text, and its peak memory by then, in GB."""
    start = time.perf_counter()
    command = [BINARY, "ask", "--home", str(home), "--model", model, "--max-tokens", "16", message]
    with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL) as process:
        if process.stdout is None or not process.stdout.read(1):
            raise RuntimeError("`ask` printed nothing")
        first, status = time.perf_counter() - start, Path(f"/proc/{process.pid}/status").read_text()
        process.stdout.read()
        return first, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


@contextmanager
def serving(home: Path, *arguments: object) -> Iterator[Callable[[str, Json], Json]]:
    """Starts `serve`, and gives a function that posts to one of its paths."""
    command = [BINARY, "serve", "--home", str(home), "--listen", "127.0.0.1:0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL, text=True) as process:
        address = (process.stdout.readline() if process.stdout else "").rpartition(" ")[2].strip()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def post(path: str, body: Json) -> Json:
            headers = {"content-type": "application/json"}
            with direct.open(urllib.request.Request(address + path, json.dumps(body).encode(), headers)) as response:
                return dict(json.load(response))

        try:
            yield post
        finally:
            process.terminate()
