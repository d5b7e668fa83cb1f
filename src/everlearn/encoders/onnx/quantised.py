"""The default encoders on a CPU: ONNX Runtime picks the integer instructions that it has."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ... import extras
from ...folders import cache_folder
from ...parallel import usable_cores
from ...store.files import replace_content
from .. import files
from ..preparing import PreparePicture, PrepareText
from ..spec import EncoderSpec

_TOKENS_A_RUN = 512


def _session(spec: EncoderSpec, architecture: str) -> Any:
    """The graph is cached, because making it takes longer than a prediction."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    onnxruntime.disable_telemetry_events()
    providers = ["CPUExecutionProvider"]
    recipe = json.dumps([spec.weights, spec.preprocessing], sort_keys=True).encode()
    recipe += (resources.files(__package__) / "graphs.py").read_bytes()
    name = f"graphs/{hashlib.sha256(recipe).hexdigest()[:20]}.onnx"
    with suppress(Exception):  # ONNX Runtime's errors share no narrower class
        return onnxruntime.InferenceSession(
            (cache_folder() / name).read_bytes(), options, providers
        )
    extras.require("onnx", "encoders", f"the encoder {spec.name}")
    from . import graphs

    graph = getattr(graphs, architecture)(spec, files.locate(spec))
    with suppress(OSError, RuntimeError):
        (cached := cache_folder() / name).parent.mkdir(parents=True, exist_ok=True)
        replace_content(cached, graph)
    return onnxruntime.InferenceSession(graph, options, providers)


class _Graph:
    """Each run has one thread, and runs go side by side. That scales better than one wide run."""

    on_gpu = False

    def __init__(self, spec: EncoderSpec, architecture: str):
        self._session = _session(spec, architecture)

    def _run_each(self, inputs: Sequence[Any]) -> NDArray[Any]:
        with ThreadPoolExecutor(usable_cores()) as threads:
            rows = threads.map(lambda x: self._session.run(None, {"input": x})[0], inputs)
            return np.concatenate(list(rows))


class QuantisedPictures(_Graph):
    def __init__(self, spec: EncoderSpec):
        super().__init__(spec, "dinov2")
        self.prepare = PreparePicture(spec)

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        return self._run_each(prepared)


class QuantisedTexts(_Graph):
    def __init__(self, spec: EncoderSpec):
        from tokenizers import Tokenizer

        super().__init__(spec, "bert")
        self.prepare = PrepareText(spec)
        self._tokenizer = Tokenizer.from_file(str(files.locate(spec) / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(spec.preprocessing["max_tokens"])

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        tokens = [found.ids for found in self._tokenizer.encode_batch_fast(list(prepared))]
        by_length = defaultdict(list)
        for place, row in enumerate(tokens):
            by_length[len(row)].append(place)
        runs = [
            places[start : start + size]
            for length, places in by_length.items()
            for size in [_TOKENS_A_RUN // length + 1]
            for start in range(0, len(places), size)
        ]
        pooled = self._run_each([np.array([tokens[i] for i in run], np.int64) for run in runs])
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        return np.asarray(pooled[np.argsort(np.concatenate(runs))])
