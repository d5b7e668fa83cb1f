"""The default encoders as ONNX graphs with 8-bit matrix products, built from their own weights.

Each token's activations get their own scale, so a vector does not depend on its batch. Weights
keep to 7 bits, which is what AVX2's products can take without overflow.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from ..spec import EncoderSpec

_RUNTIME = "com.microsoft"
_WEIGHT_RANGE = 63
_ACTIVATION_UNIT, _ACTIVATION_ZERO = np.float32(1 / 127), np.uint8(128)


class _Graph:
    def __init__(self, folder: Path):
        self.config = json.loads((folder / "config.json").read_bytes())
        self.weights = load_file(folder / "model.safetensors")
        self._nodes, self._constants = list[Any](), list[Any]()

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Inputs are the names of earlier results, or constants."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        result = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def pair(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, x: str, name: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", x, *self.pair(name), epsilon=epsilon)

    def quantised(self, x: str) -> tuple[str, str]:
        """Bytes, and for each token the size that they are a share of."""
        peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
        shares = self.op("Div", x, peak)
        return self.op("QuantizeLinear", shares, _ACTIVATION_UNIT, _ACTIVATION_ZERO), peak

    def linear(self, x: str | tuple[str, str], weight: NDArray[Any], bias: NDArray[Any]) -> str:
        activations, peak = self.quantised(x) if isinstance(x, str) else x
        scales = np.abs(weight).max(axis=1) / _WEIGHT_RANGE + 1e-20
        codes = np.rint(weight / scales[:, None]).astype(np.int8).T
        terms = activations, codes, _ACTIVATION_UNIT, scales, _ACTIVATION_ZERO
        product = self.op("MatMulIntegerToFloat", *terms, domain=_RUNTIME)
        return self.op("Add", self.op("Mul", product, peak), bias)

    def attention(self, x: str, name: str, first_only: bool = False) -> str:
        tokens = self.quantised(x)
        query = self.linear(
            self.first_token(x) if first_only else tokens, *self.pair(f"{name}.query")
        )
        key, value = (
            self.linear(tokens, *self.pair(f"{name}.{part}")) for part in ("key", "value")
        )
        heads = self.config["num_attention_heads"]
        return self.op("MultiHeadAttention", query, key, value, domain=_RUNTIME, num_heads=heads)

    def first_token(self, x: str) -> str:
        return self.op("Gather", x, np.array([0]), axis=1)

    def finished(self, given: Any, result: str) -> bytes:
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", [given], [output], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model: onnx.ModelProto = helper.make_model(graph, opset_imports=versions, ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def dinov2(spec: EncoderSpec, folder: Path) -> bytes:
    """From one picture's bytes, height × width × 3, to its class token."""
    g = _Graph(folder)
    settings, patch = spec.preprocessing, g.config["patch_size"]
    side, width = settings["size"][0] // patch, g.config["hidden_size"]
    mean, deviation = (255 * np.array(settings[key], np.float32) for key in ("mean", "std"))
    x = g.op("Div", g.op("Sub", g.op("Cast", "input", to=TensorProto.FLOAT), mean), deviation)
    x = g.op("Reshape", x, np.array([side, patch, side, 3 * patch]))
    x = g.op("Reshape", g.op("Transpose", x, perm=[0, 2, 1, 3]), np.array([1, side**2, -1]))
    kernel, bias = g.pair("embeddings.patch_embeddings.projection")
    x = g.op("MatMul", x, kernel.transpose(2, 3, 1, 0).reshape(-1, width))

    # The positions were learned on a larger grid. This is torch's bicubic, worked out at loading.
    first, learned = np.split(g.weights["embeddings.position_embeddings"], [1], axis=1)
    learned = learned[0].T.reshape(1, width, round(learned.shape[1] ** 0.5), -1)
    grid = g.op("Resize", learned, "", "", np.array([1, width, side, side]), mode="cubic")
    grid = g.op("Transpose", g.op("Reshape", grid, np.array([1, width, -1])), perm=[0, 2, 1])
    x = g.op("Add", x, g.op("Add", grid, bias))
    x = g.op("Concat", g.weights["embeddings.cls_token"] + first, x, axis=1)

    def scaled(name: str, gain: str) -> tuple[Any, Any]:
        (weight, bias), gains = g.pair(name), g.weights[f"{gain}.lambda1"]
        return weight * gains[:, None], bias * gains

    for number in range(depth := g.config["num_hidden_layers"]):
        layer, last = f"encoder.layer.{number}", number == depth - 1
        # After the last attention only the class token is read.
        y = g.attention(g.norm(x, f"{layer}.norm1"), f"{layer}.attention.attention", last)
        y = g.linear(y, *scaled(f"{layer}.attention.output.dense", f"{layer}.layer_scale1"))
        x = g.op("Add", g.first_token(x) if last else x, y)
        y = g.linear(g.norm(x, f"{layer}.norm2"), *g.pair(f"{layer}.mlp.fc1"))
        y = g.op("Gelu", y, domain=_RUNTIME)
        x = g.op("Add", x, g.linear(y, *scaled(f"{layer}.mlp.fc2", f"{layer}.layer_scale2")))
    given = helper.make_tensor_value_info("input", TensorProto.UINT8, [*settings["size"], 3])
    return g.finished(given, g.op("Flatten", g.norm(x, "layernorm")))


def bert(_: EncoderSpec, folder: Path) -> bytes:
    """From rows of token ids, all of one length, to the mean of their states."""
    g = _Graph(folder)
    words, places, kinds = (
        g.weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    length = g.op("Shape", "input", start=1)
    x = g.op("Cast", g.op("Gather", words.astype(np.float16), "input"), to=TensorProto.FLOAT)
    x = g.op("Add", x, g.op("Slice", places + kinds[0], np.array([0]), length))
    x = g.norm(x, "embeddings.LayerNorm")
    for number in range(g.config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        y = g.attention(x, f"{layer}.attention.self")
        y = g.linear(y, *g.pair(f"{layer}.attention.output.dense"))
        x = g.norm(g.op("Add", x, y), f"{layer}.attention.output.LayerNorm")
        y = g.op("Gelu", g.linear(x, *g.pair(f"{layer}.intermediate.dense")), domain=_RUNTIME)
        y = g.linear(y, *g.pair(f"{layer}.output.dense"))
        x = g.norm(g.op("Add", x, y), f"{layer}.output.LayerNorm")
    given = helper.make_tensor_value_info("input", TensorProto.INT64, ["texts", "tokens"])
    return g.finished(given, g.op("ReduceMean", x, axes=[1], keepdims=0))
