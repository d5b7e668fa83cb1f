"""Store a model of each kind, its answers and the interface, with the release to be pinned.

python -m tests.released.store COMMIT
"""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import torch

from everlearn import SORN, Model, SORNClassifier
from everlearn.neo import NEO, Subspace
from tests.released import interface, samples
from tests.released.samples import rows

KILLED = """
import os, signal, sys
from starlette.testclient import TestClient
from everlearn.jobs.learning import Lesson
from everlearn.serve import create_app, service, serving
from tests.released.samples import rows

service._IDLE_SECONDS = service._FOLD_SECONDS = 1e9
with serving(sys.argv[1], Lesson("vectors", settings={"max_resonators": 48})) as running:
    client = TestClient(create_app(running), "http://localhost")
    for number in range(3):
        x, y = rows(30, number)
        body = {"inputs": x.tolist(), "labels": y.tolist()}
        client.post("/v1/learn", json=body, headers={"Idempotency-Key": str(number)})
    client.post("/v1/correct", json={"inputs": rows(1, 7)[0].tolist(), "labels": [2]})
    client.post("/v1/rename", json={"old": 0, "new": 10})
    client.post("/v1/forget", json={"label": 1})
    os.kill(os.getpid(), signal.SIGKILL)
"""


def store_classifiers(folder, answers):
    for scaling in samples.SCALINGS:
        classifier = SORNClassifier(160, scaling=scaling).partial_fit(*rows(400, 1))
        classifier.partial_fit(rows(300, 2, classes=6)[0]).correct(rows(2, 3)[0], [3, 2])
        classifier.consolidate().save(folder / f"{scaling}.everlearn")
        answers[scaling] = samples.classifier_answers(classifier)
        answers[f"{scaling} vote"] = samples.classifier_answers(
            classifier.set_params(readout="vote")
        )
        network = SORN(24, scaling=scaling).partial_fit(rows(300, 1)[0])
        network.save(folder / f"network-{scaling}.everlearn")
        answers[f"network-{scaling}"] = samples.network_answers(network)
    x, y = rows(400, 1)
    fading = SORNClassifier(60, half_life=100).partial_fit(x, np.array(["a", "b", "é", "007"])[y])
    fading.save(folder / "fading.everlearn")
    answers["fading"] = samples.classifier_answers(fading)


def store_models(folder, answers):
    models = {"texts": Model("minilm", "cpu"), "pictures": Model("dinov2-small-fast", "cpu")}
    for label, texts in samples.TEXTS.items():
        models["texts"].learn(texts, label)
    for colour in samples.COLOURS:
        models["pictures"].learn([samples.picture(colour, seed) for seed in range(3)], colour)
    for name, model in models.items():
        model.consolidate().save(folder / f"{name}.everlearn")
        np.save(folder / f"{name}.npy", embedded := model.embed(samples.asked(name)))
        answers[name] = samples.model_answers(model.predict_embedded(embedded))


def store_commands(folder, answers):
    np.save(steps := folder / "steps.npy", rows(60, 1)[0])
    watch = [sys.executable, "-m", "everlearn", "watch", steps, "--json", "--model"]
    subprocess.run([*watch, folder / "watched.everlearn"], check=True, capture_output=True)
    shutil.copy(folder / "watched.everlearn", again := folder / "again")
    np.save(steps, rows(30, 2, classes=8)[0])
    lines = subprocess.check_output([*watch, again]).splitlines()
    fields = ("novelty", "surprise", "novel", "surprising")
    answers["watched"] = {field: [json.loads(line)[field] for line in lines] for field in fields}
    subprocess.run([sys.executable, "-c", KILLED, folder / "killed.everlearn"])
    answers["killed"] = samples.classifier_answers(SORNClassifier.load(folder / "killed.everlearn"))
    for scrap in (again, *folder.glob(".*"), *folder.glob("*-shm")):
        scrap.unlink()


def store_checkpoints(folder, answers):
    for rule in (NEO, Subspace):
        torch.manual_seed(0)
        network, optimizer, protection = parts = samples.protected(rule)
        samples.train(network, optimizer, 0, steps=200)
        protection.end_task()
        torch.save([part.state_dict() for part in parts], folder / f"{rule.__name__}.pt")
        summary = protection.summary()
        answers[rule.__name__] = {"clock": [summary.samples, summary.windows]}
        samples.train(network, optimizer, 1, steps=50)
        answers[rule.__name__]["outputs"] = network(samples.task(0)[0][:10]).detach().numpy()


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    (folder := samples.FOLDER / sys.argv[1]).mkdir()
    answers = {}
    for store in (store_classifiers, store_models, store_commands, store_checkpoints):
        store(folder, answers)
    flat = {f"{name}: {key}": a for name, own in answers.items() for key, a in own.items()}
    np.savez_compressed(folder / "answers.npz", **flat)
    pinned = {
        part.__name__: part() for part in (interface.names, interface.flags, interface.routes)
    }
    (folder / "interface.json").write_text(json.dumps(pinned, indent=1) + "\n")
