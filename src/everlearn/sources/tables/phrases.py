"""Labelled texts in the formats of fastText and Rasa."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...errors import ContentError
from ...limits import MAX_NESTING, MAX_YAML_BYTES
from ..files import File, open_lines, read_whole
from ..samples import Reading, opening
from .records import table_of
from .table import Table

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
# [lid](part), [lid]{"entity": "part"} and [lid][{"entity": "part"}, ...]
_RASA_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")


def is_fasttext(path: File, reading: Reading) -> bool:
    with open_lines(path, reading.encoding) as lines:
        return any(_FASTTEXT_LABEL.search(line) for line in islice(lines, 20))


def open_fasttext(path: File, reading: Reading) -> Table:
    """Any word of a line that starts with __label__ is a label."""

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_lines(path, reading.encoding) as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    text = _FASTTEXT_LABEL.sub("", line).strip().removeprefix(", ")
                    yield number, {"text": text, "label": _FASTTEXT_LABEL.findall(line)}

    return table_of(path, records, reading)


def open_rasa(path: File, reading: Reading) -> Table:
    """The examples of intents. Synonyms, patterns and lookup tables are no samples."""
    found = []
    for item in _items(_field(_yaml(path, reading), "nlu")):
        intent, examples = _field(item, "intent"), _field(item, "examples")
        if intent and examples and isinstance(intent.value, str):
            for line, text in _examples(examples):
                found.append((line, {"text": _RASA_ENTITY.sub(r"\1", text), "label": intent.value}))
    if not found:
        raise ContentError(f"{path}: has no intents with examples under `nlu`, as Rasa writes them")
    return table_of(path, lambda: found, reading)


def _yaml(path: File, reading: Reading) -> Any:
    """As nodes, which know their lines, and in which an intent called `no` stays a word."""
    import yaml

    text = read_whole(path, reading.encoding, MAX_YAML_BYTES, "split it into several files")
    loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    with opening(path, "YAML file", yaml.YAMLError):
        try:
            for event in yaml.parse(text, loader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_NESTING:
                    raise ContentError(f"{path}: is nested deeper than the limit of {MAX_NESTING}")
            return yaml.compose(text, loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ContentError(f"{path}: line {line} is not valid YAML: {error.problem}") from error


def _field(node: Any, name: str) -> Any:
    pairs = node.value if node and node.id == "mapping" else ()
    return next((value for key, value in pairs if key.value == name), None)


def _items(node: Any) -> list[Any]:
    """An alias repeats a node, and would let a small file give any number of samples."""
    return list(dict.fromkeys(node.value)) if node and node.id == "sequence" else []


def _examples(node: Any) -> Iterator[tuple[int, str]]:
    if node.id == "scalar":
        for line, text in enumerate(node.value.split("\n"), node.start_mark.line + 2):
            if (text := text.strip()).startswith("-"):
                yield line, text[1:].strip()
    for item in _items(node):
        if (text := _field(item, "text") or item).id == "scalar":
            yield text.start_mark.line + 1, text.value.strip()
