"""`everlearn serve` over loopback: a full CIFAR-100 model, and 16 clients with one vector each."""

import asyncio
import json
import re
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np

from .data import cifar100, learn
from .servers import served
from .timing import run

CLIENTS = 16
# The same server, with one more route: FastAPI parses the same body, and nothing else is done.
WITH_AN_IDLE_ROUTE = """
from everlearn.cli import main
from everlearn.kinds import VECTORS
from everlearn.serve import running, shapes

def create_app(*given, real=running.create_app):
    app = real(*given)

    @app.post("/v1/nothing")
    async def nothing(body: shapes.samples(VECTORS, False)):
        return {}

    return app

running.create_app = create_app
main()
"""


class Load:
    def __init__(self, url, split):
        self._url, self._rows = httpx.URL(url), split.test_x[::10].tolist()
        self._labels = split.test_y[::10].tolist()

    def send(self, route, count):
        """The requests answered a second, and the seconds that each took."""
        times = []
        bodies = [{"inputs": [row]} for row in self._rows]
        if route == "learn":
            bodies = [{**b, "labels": [y]} for b, y in zip(bodies, self._labels, strict=True)]
        requests = cycle([self._request(route, json.dumps(body)) for body in bodies])

        # Bare sockets, because a client library would be slower than the server.
        async def client():
            reader, writer = await asyncio.open_connection(self._url.host, self._url.port)
            while len(times) < count:
                sent = time.perf_counter()
                writer.write(next(requests))
                head = await reader.readuntil(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200"), head
                await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                times.append(time.perf_counter() - sent)
            writer.close()

        async def all_clients():
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

        start = time.perf_counter()
        asyncio.run(all_clients())
        return len(times) / (time.perf_counter() - start), times

    def _request(self, route, body):
        head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        return f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    def metric(self, name):
        text = httpx.get(self._url.join("/metrics"), trust_env=False).text
        return float(re.search(rf"^{name} (\S+)", text, re.MULTILINE)[1])


@contextmanager
def _loaded():
    split = cifar100()
    with tempfile.TemporaryDirectory() as scratch:
        learn(split).consolidate().save(model := Path(scratch, "model.everlearn"))
        with served(model, program=("-c", WITH_AN_IDLE_ROUTE)) as server:
            (load := Load(server.url, split)).send("predict", 1000)
            yield load


def throughput():
    with _loaded() as load:
        rounds = [[load.send(route, 5000)[0] for route in ("predict", "nothing")] for _ in range(3)]
        ours, idle = map(max, zip(*rounds, strict=True))
        learned = load.send("learn", 3000)[0]
    rates = {"predict": round(ours), "idle route": round(idle), "learn": round(learned)}
    return {"a second": rates, "ratio": round(ours / idle, 2)}


def latency():
    with _loaded() as load:
        idle, busy = load.send("predict", 10_000)[1], []
        for _ in range(3):
            load.send("learn", 1)
            while not load.metric("everlearn_consolidating"):
                time.sleep(0.01)
            while load.metric("everlearn_consolidating"):
                busy += load.send("predict", 1000)[1]
    idle, busy = (round(1000 * np.percentile(times, 99), 1) for times in (idle, busy))
    return {"idle, ms": idle, "consolidating, ms": busy, "ratio": round(busy / idle, 2)}


def memory():
    """Resident megabytes after each 10,000 requests, of which one in ten teaches."""
    sizes = []
    with _loaded() as load:
        for _ in range(10):
            load.send("learn", 1000), load.send("predict", 9000)
            sizes.append(round(load.metric("process_resident_memory_bytes") / 1e6))
    return sizes


if __name__ == "__main__":
    run({"throughput": throughput, "latency": latency, "memory": memory}, __doc__)
