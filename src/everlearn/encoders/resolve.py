"""From the name that a user gives to a full description of the encoder."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import ContentError, EverlearnError, InputError, MissingFileError, one_line
from . import files
from .spec import IMAGENET_MEAN, IMAGENET_STD, PRESETS, EncoderSpec

_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")  # by Pillow's numbers
_TEXT_POOLINGS = {"cls_token": "cls", "lasttoken": "last", "max_tokens": "max"}
# Published without trained weights for their pooler, whose input is the first token.
_FIRST_TOKEN_MODELS = ("vit", "deit", "vit_mae", "vit_msn")
_USUAL_MAX_TOKENS = 512


def resolve(encoder: str | os.PathLike[str]) -> EncoderSpec:
    """A preset's name, a local folder, or a Hugging Face id with an optional `@revision`."""
    name = os.fspath(encoder)
    folder = Path(name).expanduser()
    is_folder = (folder / "config.json").is_file()
    for preset in PRESETS:
        by_name = isinstance(encoder, str) and name.lower() == preset.name
        if by_name or (name and name == preset.source and not is_folder):
            return preset
    if is_folder:
        folder = folder.resolve()
        source, revision, name = str(folder), None, str(folder)
    elif folder.exists():
        raise ContentError(f"{name}: not an encoder: it is not a folder with a config.json")
    elif not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@.+)?", name):
        raise MissingFileError(f"{name}: no such encoder folder")
    else:
        source, _, wanted = name.partition("@")
        folder = files.download(source, wanted or None)
        revision = folder.name
    try:
        weights = files.hash_weights(folder, name)
        known = [preset for preset in PRESETS if preset.weights == weights]
        spec = known[0] if known else _describe(folder, name)
    except EverlearnError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ContentError(f"{name}: cannot be read as an encoder: {one_line(error)}") from error
    return replace(spec, name=name, source=source, revision=revision, weights=weights)


def relocate(recorded: EncoderSpec, encoder: str | os.PathLike[str], model: object) -> EncoderSpec:
    """The recorded encoder, at the place where `encoder` has the same weights."""
    if os.fspath(encoder) == recorded.name:
        return recorded
    found = resolve(encoder)
    # Two presets can share their weights.
    other_preset = os.fspath(encoder).lower() == found.name and found in PRESETS
    today = recorded.uncropped()
    if found.weights != recorded.weights or (other_preset and not found.embeds_like(today)):
        raise InputError(
            f"{model}: was built with the encoder {recorded.name}, not {found.name}; changing "
            "encoder needs a new model and the data again"
        )
    name = recorded.name if today in PRESETS and found in PRESETS else found.name
    return replace(recorded, name=name, source=found.source, revision=found.revision)


def _settings(folder: Path, name: str) -> Any:
    return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}


def _describe(folder: Path, name: str) -> EncoderSpec:
    config = _settings(folder, "config.json")
    processor = _settings(folder, "preprocessor_config.json")
    processor = processor or _settings(folder, "processor_config.json").get("image_processor", {})
    if "pretrained_cfg" in config:
        preprocessing = _timm_preprocessing(config, name)
        return EncoderSpec(
            name, "pictures", family="timm", pooling="mean", preprocessing=preprocessing
        )
    if "image_mean" in processor or "size" in processor:
        pooling = "cls" if config.get("model_type") in _FIRST_TOKEN_MODELS else "pooler"
        return EncoderSpec(
            name, "pictures", pooling=pooling, preprocessing=_preprocessing(processor)
        )
    if processor or not any([*folder.glob("tokenizer*"), *folder.glob("vocab.*")]):
        raise ContentError(
            f"{name}: not an encoder of pictures or texts: it has neither an image processor's "
            "settings nor a tokenizer for its input"
        )
    return _describe_text(folder, name, config)


def _describe_text(folder: Path, name: str, config: dict[str, Any]) -> EncoderSpec:
    """By sentence-transformers' settings where there are any."""
    modes = _settings(folder, "1_Pooling/config.json")
    chosen = [
        ours
        for theirs, ours in _TEXT_POOLINGS.items()
        if modes.get(f"pooling_mode_{theirs}") or modes.get("pooling_mode") in (theirs, ours)
    ]
    prompts = _settings(folder, "config_sentence_transformers.json")
    prefix = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
    if not prefix and re.search(r"\be5-(small|base|large)", name.lower()):
        prefix = "query: "  # what the E5 models' authors prescribe for features
    limits = (
        _settings(folder, "sentence_bert_config.json").get("max_seq_length") or _USUAL_MAX_TOKENS,
        _settings(folder, "tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings"),
    )
    modules = _settings(folder, "modules.json")
    preprocessing = {
        "max_tokens": int(min(limit for limit in limits if limit)),
        "normalise": any(module["type"].endswith("Normalize") for module in modules),
    }
    pooling = chosen[0] if chosen else "mean"
    return EncoderSpec(name, "texts", pooling=pooling, prefix=prefix, preprocessing=preprocessing)


def _height_and_width(size: Any) -> list[int]:
    if isinstance(size, dict):
        return [size.get(side) or size["shortest_edge"] for side in ("height", "width")]
    return [size, size] if isinstance(size, int) else list(size)


def _preprocessing(processor: dict[str, Any]) -> dict[str, Any]:
    """That of transformers' image processors, but the whole picture is squeezed to its size."""
    crops = processor.get("do_center_crop") and not processor.get("crop_pct")
    size = _height_and_width((crops and processor.get("crop_size")) or processor.get("size", 224))
    normalises = processor.get("do_normalize", True)
    return {
        "shortest_edge": None,
        "size": size,
        "filter": _FILTERS[processor.get("resample", 2)],
        "mean": processor.get("image_mean", IMAGENET_MEAN) if normalises else 0,
        "std": processor.get("image_std", IMAGENET_STD) if normalises else 1,
    }


def _timm_preprocessing(config: dict[str, Any], name: str) -> dict[str, Any]:
    if not re.fullmatch(r"resnet(18|34|50|101|152)", config["architecture"]):
        raise ContentError(
            f"{name}: of timm's models only the plain ResNets are supported; use this model's "
            "transformers release"
        )
    settings = config["pretrained_cfg"]
    return {
        "shortest_edge": None,
        "size": settings["input_size"][1:],
        "filter": settings["interpolation"],
        "mean": settings["mean"],
        "std": settings["std"],
    }
