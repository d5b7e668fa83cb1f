"""What a model records of its encoder: enough to embed the same way again, and tell two apart."""

from dataclasses import dataclass, field, replace
from typing import Any

IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@dataclass(frozen=True)
class EncoderSpec:
    name: str
    kind: str  # of its inputs: a name in `kinds.KINDS`
    source: str = ""  # a Hugging Face id, or an absolute folder
    revision: str | None = None  # the commit on the hub; None for a folder
    weights: str = ""  # their SHA-256
    family: str = "transformers"  # the format of its files; or "timm"
    pooling: str = ""
    prefix: str = ""
    preprocessing: dict[str, Any] = field(default_factory=dict)

    def embeds_like(self, other: "EncoderSpec") -> bool:
        """Names and places do not count, so that a copy of an encoder is that encoder."""
        deciding = ("kind", "weights", "pooling", "prefix", "preprocessing")
        return all(getattr(self, name) == getattr(other, name) for name in deciding)


_IMAGENET = {
    "shortest_edge": 256,
    "size": [224, 224],
    "filter": "bicubic",
    "mean": IMAGENET_MEAN,
    "std": IMAGENET_STD,
}
VECTORS = EncoderSpec("vectors", "vectors")
TABLE = EncoderSpec("table", "tables")
DINOV2_SMALL = EncoderSpec(
    "dinov2-small",
    "pictures",
    source="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    weights="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    pooling="pooler",
    preprocessing=_IMAGENET,
)
DINOV2_SMALL_FAST = replace(
    DINOV2_SMALL,
    name="dinov2-small-fast",
    preprocessing={**_IMAGENET, "shortest_edge": 128, "size": [112, 112]},
)
RESNET18 = EncoderSpec(
    "resnet18",
    "pictures",
    source="timm/resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    weights="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    family="timm",
    pooling="mean",
    preprocessing=_IMAGENET,
)
MINILM = EncoderSpec(
    "minilm",
    "texts",
    source="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    weights="53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    pooling="mean",
    preprocessing={"max_tokens": 256, "normalise": True},
)
PRESETS = (DINOV2_SMALL, DINOV2_SMALL_FAST, MINILM, RESNET18, TABLE, VECTORS)
