"""Measures a running `conversant serve`: decoding under concurrency, and a mixed load with disconnects.

    python tools/server_load.py rates URL
    python tools/server_load.py mixed URL PID     # PID is the server's, for its memory; Linux only
    python tools/server_load.py delay URL PORT DIALOGUES

For `delay`, start the server with `--base-url http://127.0.0.1:PORT/v1`; this script is its upstream.
"""

import json
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

CHAT = "/v1/chat/completions"
SUBJECTS = ["a lighthouse", "a bakery", "a glacier", "a violin", "a harbour", "a library", "a desert", "a railway"]
REQUESTS, CLIENTS = 2000, 32


def send(url: str, path: str, body: object = None) -> tuple[HTTPConnection, HTTPResponse]:
    connection = HTTPConnection(urlparse(url).netloc, timeout=600)
    connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
    return connection, connection.getresponse()


def asking(text: str, **more: object) -> dict[str, object]:
    return {"messages": [{"role": "user", "content": text}], "temperature": 0, **more}


def events(response: HTTPResponse) -> list[Any]:
    return [json.loads(line[6:]) for line in response if line.startswith(b"data: {")]


def rates(url: str) -> None:
    def story(subject: str) -> tuple[float, float, int]:
        body = asking(f"Write a very long story about {subject}.", max_tokens=128, stream=True)
        times, tokens = [], 0
        for line in send(url, CHAT, body | {"stream_options": {"include_usage": True}})[1]:
            times += [time.perf_counter()] if b'"content"' in line and b'"role"' not in line else []
            tokens = json.loads(line[6:])["usage"]["completion_tokens"] if b'"usage"' in line else tokens
        return times[0], times[-1], tokens - 1

    def rate(chats: int) -> float:
        first, last, tokens = zip(*ThreadPoolExecutor(chats).map(story, SUBJECTS[:chats]), strict=True)
        return float(sum(tokens) / (max(last) - min(first)))

    one, eight = map(statistics.median, zip(*[(rate(1), rate(8)) for _ in range(3)], strict=True))
    print(f"tokens a second: {one:.1f} for one chat, {eight:.1f} for eight; ratio {eight / one:.2f}")


def mixed(url: str, pid: str) -> None:
    """Each greedy reply must equal the one that its prompt got alone, and no two prompts get the same."""
    prompts = [f"Describe {subject}{when}." for subject in SUBJECTS for when in ("", " at night", " in winter")]
    chats = {text: json.load(send(url, CHAT, asking(text, max_tokens=8))[1]) for text in prompts}
    alone = {text: chat["choices"][0]["message"]["content"] for text, chat in chats.items()}
    prompts = [text for text in prompts if list(alone.values()).count(alone[text]) == 1]
    memory: list[int] = []

    def one(number: int) -> str:
        chance = random.Random(number)
        text, kind = chance.choice(prompts), chance.choice(["plain", "stream", "drop", "abandon", "other", "bad"])
        if number % (REQUESTS // 10) == 0:
            memory.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) // 256)
        if kind == "abandon":
            connection = HTTPConnection(urlparse(url).netloc)
            connection.request("POST", CHAT, json.dumps(asking(f"{number}. {text}", max_tokens=400)))
            time.sleep(chance.random() / 10)
            connection.close()
            return kind
        others = [("/v1/embeddings", {"model": "conversant", "input": text}), ("/v1/explore", asking(f"{number}!"))]
        path, body = {
            "plain": (CHAT, asking(text, max_tokens=8)),
            "stream": (CHAT, asking(text, max_tokens=8, stream=True)),
            "drop": (CHAT, asking(f"{number}. {text}", max_tokens=400, stream=True)),
            "bad": (CHAT, asking(text, n=2)),
            "other": chance.choice([*others, ("/v1/documents", None), ("/metrics", None)]),
        }[kind]
        connection, response = send(url, path, body)
        reply = alone[text]
        if kind == "plain" and response.status == 200:
            reply = json.load(response)["choices"][0]["message"]["content"]
        elif kind == "stream" and response.status == 200:
            reply = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in events(response))
        elif kind == "drop":
            for _ in range(chance.randrange(6)):
                response.readline()
        response.close()
        connection.close()
        return f"{kind} {response.status}" if reply == alone[text] else "WRONG REPLY"

    start = time.perf_counter()
    outcomes = Counter(ThreadPoolExecutor(CLIENTS).map(one, range(REQUESTS)))
    print(f"{len(prompts)} prompts, {time.perf_counter() - start:.0f} s: {dict(sorted(outcomes.items()))}")
    print("resident MiB at each tenth:", memory)


def delay(url: str, port: str, dialogues: str) -> None:
    """The time from sending a chat to its arrival upstream, for those that get there."""
    arrivals: list[float] = []

    class Upstream(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            arrivals.append(time.perf_counter())
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "I do not know."}, "finish_reason": "stop"}]}')

        def log_message(self, *_: object, **__: object) -> None:
            pass

    threading.Thread(target=HTTPServer(("127.0.0.1", int(port)), Upstream).serve_forever, daemon=True).start()
    delays = []
    for line in Path(dialogues).read_text().splitlines():
        arrivals.clear()
        start = time.perf_counter()
        send(url, CHAT, {"messages": json.loads(line)["messages"]})[1].read()
        delays += [1000 * (arrival - start) for arrival in arrivals[:1]]
    median, ninth = statistics.median(delays), statistics.quantiles(delays, n=10)[-1]
    print(f"{len(delays)} requests: median {median:.0f} ms, 90% under {ninth:.0f}, slowest {max(delays):.0f}")


if __name__ == "__main__":
    jobs: dict[str, Any] = {"rates": rates, "mixed": mixed, "delay": delay}
    jobs[sys.argv[1]](*sys.argv[2:])
