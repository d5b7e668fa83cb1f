"""What `info` tells of a model. A file holds the answer, so reading it needs no classifier."""

from typing import Any

from .store import storage


def describe(encoder: dict[str, Any] | None, values: dict[str, Any]) -> dict[str, Any]:
    """`values` has the classifier's settings and summary."""
    return {
        "format_version": storage.FORMAT_VERSION,
        "encoder": encoder["name"] if encoder else "vectors",
        **values["summary"],
        "settings": values["settings"],
        "encoder_details": encoder,
    }


def of_file(path: storage.PathLike) -> dict[str, Any]:
    _, values = storage.read(path)
    if values.get("journal") or values.get("kind") != "classifier":
        from .estimators import SORNClassifier

        classifier = SORNClassifier.load(path)
        values |= {"settings": classifier.get_params(), "summary": classifier._summary()}
    with storage.interpreting(path):
        return describe(values["encoder"], values)
