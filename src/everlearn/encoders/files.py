"""Where an encoder's files are: a local folder, or a snapshot from the Hugging Face hub."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from .. import extras
from ..errors import ContentError, FileError, MissingFileError, one_line
from .spec import EncoderSpec

# Settings, vocabularies and safetensors. Code and pickles are never fetched.
_WANTED = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*", "coreml/*", "model.fp*"]

log = logging.getLogger(__name__)


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model.safetensors")) or sorted(folder.glob("model-*.safetensors"))


def hash_weights(folder: Path, name: str) -> str:
    if not (files := weight_files(folder)):
        raise ContentError(
            f"{name}: has no model.safetensors; weights in other formats can run code, and are "
            "not loaded"
        )
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def download(repository: str, revision: str | None) -> Path:
    """The snapshot's folder, which is named for its commit. A cached one needs no network."""
    hub = extras.require("huggingface_hub", "encoders", f"the encoder {repository}")

    def snapshot(**options: bool) -> Path:
        patterns = {"allow_patterns": _WANTED, "ignore_patterns": _UNWANTED}
        return Path(hub.snapshot_download(repository, revision=revision, **patterns, **options))

    with suppress(OSError, ValueError):
        if _is_whole(cached := snapshot(local_files_only=True)):
            return cached
    log.info("fetching %s from Hugging Face; this happens once", repository)
    try:
        return snapshot()
    except (hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError) as error:
        raise MissingFileError(
            f"{repository}: no such encoder: it is not a preset (dinov2-small, minilm, resnet18, "
            "vectors), a folder, or a Hugging Face model that you may read"
        ) from error
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise FileError(
            f"{repository}: cannot be downloaded from Hugging Face ({one_line(error)[:120]}). "
            "Check the name and the network, or give a folder with the model as the encoder"
        ) from error


def _is_whole(folder: Path) -> bool:
    """An interrupted download leaves some files of a snapshot."""
    for_inputs = ("tokenizer.json", "vocab.*", "*.model", "*processor_config.json")
    from_timm = b"pretrained_cfg" in (folder / "config.json").read_bytes()
    prepares = from_timm or any(any(folder.glob(name)) for name in for_inputs)
    return prepares and bool(weight_files(folder))


def locate(spec: EncoderSpec) -> Path:
    """The folder with exactly the weights that the model learned from."""
    if spec.revision:
        return download(spec.source, spec.revision)
    folder = Path(spec.source)
    if not folder.is_dir():
        raise MissingFileError(
            f"{folder}: the model's encoder is no longer here; give its new folder as the encoder"
        )
    if hash_weights(folder, spec.source) != spec.weights:
        raise ContentError(f"{folder}: the encoder's weights have changed since the model learned")
    return folder
