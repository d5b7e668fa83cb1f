"""The default encoders on a CPU: ONNX Runtime picks the integer instructions that it has."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ..parallel import usable_cores
from . import graphs
from .preparing import PreparePicture, PrepareText
from .spec import EncoderSpec

_TOKENS_A_RUN = 512


class _Graph:
    """Each run has one thread, and runs go side by side. That scales better than one wide run."""

    on_gpu = False

    def __init__(self, spec: EncoderSpec, folder: Path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        onnxruntime.disable_telemetry_events()
        graph, providers = graphs.build(spec, folder), ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(graph, options, providers)

    def _run_each(self, inputs: Sequence[Any]) -> NDArray[Any]:
        with ThreadPoolExecutor(usable_cores()) as threads:
            rows = threads.map(lambda x: self._session.run(None, {"input": x})[0], inputs)
            return np.concatenate(list(rows))


class QuantisedPictures(_Graph):
    def __init__(self, spec: EncoderSpec, folder: Path):
        super().__init__(spec, folder)
        self.prepare = PreparePicture(spec)

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        return self._run_each(prepared)


class QuantisedTexts(_Graph):
    def __init__(self, spec: EncoderSpec, folder: Path):
        from tokenizers import Tokenizer

        super().__init__(spec, folder)
        self.prepare = PrepareText(spec)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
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
