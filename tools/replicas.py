"""Two `conversant serve` replicas on one PostgreSQL, under writes, while replicas are killed and the database crashes.

    python tools/replicas.py [--rounds N]

It starts its own server with `.ci/postgres`, and needs `psql`. It fails if an acknowledged write is not there at once
through the other replica, or at the end, or if service does not resume by itself.
"""

import argparse
import http.client
import itertools
import json
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

ROOT = Path(__file__).parent.parent
T5 = "google/flan-t5-small"
WRITERS = 4


class Unavailable(Exception):
    pass


class Replica:
    def __init__(self, binary: str, url: str, home: str) -> None:
        self.command = [binary, "serve", "--store", url, "--home", home, "--model", T5, "--verifier", T5]
        self.start()

    def start(self) -> None:
        command = [*self.command, "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert self.process.stdout
        self.port = int(self.process.stdout.readline().rpartition(":")[2])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, method: str, path: str, body: str = "", /, **query: object) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        kind = "multipart/form-data; boundary=X" if body.startswith("--X") else "application/json"
        try:
            connection.request(method, f"/v1/{path}?{urlencode(query)}", body.encode(), {"content-type": kind})
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable from error
        finally:
            connection.close()
        if response.status == 503:
            raise Unavailable
        assert response.status < 300, (path, response.status, answer)
        return json.loads(answer)

    def write(self, name: str, present: bool) -> None:
        if name.startswith("user") and present:
            self.send("POST", "memory", json.dumps({"user": name, "text": f"My locker is {name}."}))
        elif name.startswith("user"):
            self.send("DELETE", "memory", user=name, all="true")
        elif present:
            part = f'--X\r\ncontent-disposition: form-data; name="file"; filename="{name}.md"\r\n\r\n'
            self.send("POST", "documents", f"{part}The code of this shelf is {name}.\r\n--X--\r\n")
        else:
            self.send("DELETE", "documents", path=f"uploads/{name}.md")

    def has(self, name: str) -> bool:
        if name.startswith("user"):
            return bool(self.send("GET", "memory", user=name)["data"])
        return any(hit["path"] == f"uploads/{name}.md" for hit in self.send("GET", "documents/search", q=name)["data"])


class Load:
    def __init__(self, replicas: list[Replica]) -> None:
        self.replicas, self.stopped, self.numbers = replicas, threading.Event(), itertools.count(10_000)
        self.acknowledged: dict[str, bool] = {}
        self.counts: Counter[str] = Counter()

    def write(self) -> None:
        while not self.stopped.is_set():
            name = random.choice(["user", "shelf"]) + str(next(self.numbers))
            try:
                for present in [True, False][: random.randint(1, 2)]:
                    one, other = random.sample(self.replicas, 2)
                    # A write that is not acknowledged may or may not have happened.
                    self.acknowledged.pop(name, None)
                    one.write(name, present)
                    self.acknowledged[name] = present
                    self.counts["acknowledged writes"] += 1
                    assert other.has(name) == present, f"{name} is not {present} at once"
            except Unavailable:
                self.counts["refused or cut off"] += 1
                time.sleep(0.1)

    def seconds_until_served(self) -> float:
        start, waiting = time.perf_counter(), list(self.replicas)
        while waiting:
            assert time.perf_counter() - start < 60, "service has not resumed"
            try:
                waiting[-1].write("user0", True)
                waiting.pop()
            except Unavailable:
                time.sleep(0.05)
        return time.perf_counter() - start


def disturb(load: Load, rounds: int) -> None:
    for index in range(rounds):
        time.sleep(random.uniform(2, 3))
        load.replicas[index % 2].kill()
        load.replicas[index % 2].start()
        time.sleep(random.uniform(2, 3))
        subprocess.run([ROOT / ".ci/postgres", "crash"], check=True)
        print(
            f"round {index + 1}: both replicas wrote again {load.seconds_until_served():.1f} s after the database was up"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(ROOT / "target/release/conversant"))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    server = subprocess.check_output([ROOT / ".ci/postgres", "start"], text=True).strip()
    fresh = ["-c", "DROP DATABASE IF EXISTS replicas WITH (FORCE)", "-c", "CREATE DATABASE replicas"]
    subprocess.run(["psql", server, "--quiet", *fresh], check=True)
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(WRITERS) as threads:
        load = Load([Replica(arguments.binary, f"{server}&dbname=replicas", home) for _ in range(2)])
        writers = [threads.submit(load.write) for _ in range(WRITERS)]
        try:
            disturb(load, arguments.rounds)
            load.stopped.set()
            for writer in writers:
                writer.result()
            lost = [
                name for name, present in load.acknowledged.items() if random.choice(load.replicas).has(name) != present
            ]
            print(f"{dict(load.counts)}; lost: {lost}")
            assert load.acknowledged and not lost
        finally:
            load.stopped.set()
            for replica in load.replicas:
                replica.kill()


if __name__ == "__main__":
    main()
