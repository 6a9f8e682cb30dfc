"""The release binary, run as a user runs it."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BINARY = os.environ.get("CONVERSANT", str(Path(__file__).parent.parent / "target/release/conversant"))

Json = dict[str, Any]


def run(home: Path, *arguments: object, text: str = "") -> list[Json]:
    """What a command prints with `--json`."""
    command = [BINARY, "--json", "--home", str(home), *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def as_lines(dialogues: list[list[str]]) -> str:
    return "".join(json.dumps({"dialogue": turns}) + "\n" for turns in dialogues)


def reply(home: Path, dialogues: list[list[str]], *arguments: object) -> list[Json]:
    """One at a time, with every call."""
    return run(home, "reply", "--trace", "--seed", 1, *arguments, text=as_lines(dialogues))


def cold_start(home: Path, message: str) -> tuple[float, float]:
    """For `ask`: the seconds from starting the process to its first text, and its peak memory in GB."""
    start = time.perf_counter()
    command = [BINARY, "ask", "--home", str(home), "--max-tokens", "8", message]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        if process.stdout is None or not process.stdout.read(1):
            raise RuntimeError("`ask` printed nothing")
        first = time.perf_counter() - start
        process.stdout.read()
        return first, os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9


@contextmanager
def serving(home: Path, *arguments: object) -> Iterator[Callable[[str, Json], Json]]:
    """Starts `serve`, and gives a function that posts to one of its paths."""
    command = [BINARY, "serve", "--home", str(home), "--listen", "127.0.0.1:0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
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
