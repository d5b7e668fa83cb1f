"""SIGKILL at random moments, while several clients teach."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from everlearn import SORNClassifier

ROUNDS, CLIENTS, ROWS = 20, 4, 3
# Each server is forked after the imports, and folds its journal all the time, so kills land there.
SERVERS = """
import os, sys
from everlearn import SORNClassifier
from everlearn.cli import main
from everlearn.serve import running, service
service._FOLD_SECONDS = 0
SORNClassifier().fit([[0.0, 1], [1, 0]], [0, 1])
for _ in sys.stdin:
    if not (pid := os.fork()):
        print(os.getpid(), flush=True)
        main(sys.argv[1:])
    os.waitpid(pid, 0)
    print("ended", flush=True)
"""


def teach(client, number):
    """Request n teaches ROWS samples of a class that few other requests share."""
    body = {"inputs": np.random.default_rng(number).random((ROWS, 8)).tolist()}
    body["labels"] = [number % 1000] * ROWS
    client.post("/v1/learn", json=body, headers={"Idempotency-Key": str(number)}).raise_for_status()


def requests_in(model):
    summaries = SORNClassifier.load(model).summarise_classes(compare=False)
    assert all(summary.samples % ROWS == 0 for summary in summaries)
    return Counter({summary.label: summary.samples // ROWS for summary in summaries})


def by_class(numbers):
    return Counter(number % 1000 for number in numbers)


def test_nothing_acknowledged_is_lost_or_doubled(model):
    arguments = ["serve", model, "--encoder", "vectors", "--port", "0", "--max-resonators", "1200"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    numbers, moments = itertools.count(), random.Random(0)
    acknowledged, in_doubt = [], []

    def until_killed(client):
        for number in numbers:
            try:
                teach(client, number)
            except httpx.TransportError:
                return in_doubt.append(number)
            acknowledged.append(number)

    command = [sys.executable, "-c", SERVERS, *arguments]
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as servers:
        for turn in range(ROUNDS + 1):
            servers.stdin.write("\n")
            pid = int(servers.stdout.readline())
            url = next(word for line in servers.stderr for word in line.split() if "://" in word)
            with (
                httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
                ThreadPoolExecutor() as threads,
            ):
                try:
                    while in_doubt:
                        teach(client, in_doubt[-1])
                        acknowledged.append(in_doubt.pop())
                    assert requests_in(model) == by_class(acknowledged)
                    work = [threads.submit(until_killed, client) for _ in range(CLIENTS)]
                    time.sleep(moments.uniform(0.05, 0.5))
                finally:
                    os.kill(pid, signal.SIGKILL if turn < ROUNDS else signal.SIGTERM)
                assert servers.stdout.readline() == "ended\n"
                assert not any(done.result() for done in work)
            assert by_class(acknowledged) <= requests_in(model) <= by_class(acknowledged + in_doubt)
    assert len(acknowledged) > ROUNDS
    assert list(model.parent.iterdir()) == [model]
