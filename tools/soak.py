"""SIGKILL a server again and again while clients change it: nothing may be lost or doubled.

python -m tools.soak [KILLS]
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from everlearn import Model

CLIENTS, WIDTH, MOST_ROWS = 4, 8, 150
# Each server is forked after the imports, and folds its journal all the time, so kills land there.
SERVERS = """
import os, sys
from everlearn import Model
from everlearn.cli import main
from everlearn.serve import pieces, running, service
service._FOLD_SECONDS = 0
Model("vectors").learn([[0, 1], [1, 0]], [0, 1]).correct([0, 1], 1).consolidate().predict([1, 1])
pieces.cuts_of(bytearray(b"[]"), 0, 1)
for _ in sys.stdin:
    if not (pid := os.fork()):
        print(os.getpid(), flush=True)
        main(sys.argv[1:])
    os.waitpid(pid, 0)
    print("ended", flush=True)
"""


class Client:
    """It has classes of its own, and knows the label that each of its rows should have."""

    def __init__(self, number):
        self.name, self.random, self.acknowledged = f"{number}:", random.Random(number), Counter()
        self.rows, self.in_doubt = {}, None

    def next_change(self):
        """A route, a body, and the rows after it."""
        rows, choose = self.rows, self.random.choice
        label = f"{self.name}{self.random.randrange(12)}"
        route = choose(["learn"] * 6 + ["correct"] * 2 + ["rename", "forget"]) if rows else "learn"
        if route == "learn" and len(rows) < MOST_ROWS:
            new = [tuple(self.random.gauss() for _ in range(WIDTH)) for _ in range(3)]
            return route, {"inputs": new, "labels": [label] * 3}, rows | dict.fromkeys(new, label)
        row, old = choose(list(rows.items()))
        if route == "correct" and old != label:
            return route, {"inputs": [row], "labels": [label]}, rows | {row: label}
        if route == "rename":
            after = {row: label if own == old else own for row, own in rows.items()}
            return route, {"old": old, "new": label}, after
        return "forget", {"label": old}, {row: own for row, own in rows.items() if own != old}

    def send(self, http):
        route, body, after = self.in_doubt = self.in_doubt or self.next_change()
        key = {"Idempotency-Key": f"{self.name}{self.acknowledged.total()}"}
        http.post(f"/v1/{route}", json=body, headers=key).raise_for_status()
        self.rows, self.in_doubt = after, None
        self.acknowledged[route] += 1

    def send_until_killed(self, http):
        try:
            while True:
                self.send(http)
        except httpx.TransportError:
            return

    def check(self, classes):
        found = {c["label"]: c["samples"] for c in classes if c["label"].startswith(self.name)}
        possible = [self.rows, *(self.in_doubt[2:] if self.in_doubt else ())]
        assert found in [Counter(rows.values()) for rows in possible], (found, self.in_doubt)


def soak(model, kills):
    """Returns how many changes of each kind were acknowledged."""
    command = [sys.executable, "-c", SERVERS, "serve", model, "--encoder", "vectors", "--port", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    clients, moments = list(map(Client, range(CLIENTS))), random.Random(0)

    def check_the_files():
        classes = Model.load(model).info(compare=False)["classes"]
        for client in clients:
            client.check(classes)

    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as servers:
        for turn in range(kills + 1):
            servers.stdin.write("\n")
            pid, work = int(servers.stdout.readline()), []
            with ThreadPoolExecutor() as threads, httpx.Client(timeout=60, trust_env=False) as http:
                try:
                    if turn % 10 == 5:  # while it starts
                        time.sleep(moments.uniform(0, 0.3))
                        continue
                    http.base_url = next(
                        word for word in servers.stdout.readline().split() if "://" in word
                    )
                    for client in clients:
                        client.send(http)
                    check_the_files()
                    work = [threads.submit(client.send_until_killed, http) for client in clients]
                    time.sleep(moments.uniform(0.02, 0.3))
                finally:
                    os.kill(pid, signal.SIGKILL if turn < kills else signal.SIGTERM)
                    assert any(line.endswith("ended\n") for line in servers.stdout)
                assert not any(done.result() for done in work)
            check_the_files()
    return sum((client.acknowledged for client in clients), Counter())


if __name__ == "__main__":
    kills = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as scratch:
        changes = soak(Path(scratch, "model.everlearn"), kills)
    print(f"{kills:,} kills: none of {changes.total():,} changes lost or doubled {dict(changes)}")
