"""A model that many threads use: each change is journalled, applied, and later folded in."""

import copy
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import description
from ..estimators import SORNClassifier
from ..jobs.learning import Lesson, existing_model
from ..model import Model
from ..store import storage
from ..store.journal import Change, Journal
from ..store.state import State
from . import solver
from .refusals import RefusalError

_IDLE_SECONDS = 1.0
# While learning goes on without a pause, the journal is folded in at either of these.
_FOLD_SECONDS, _FOLD_BYTES = 30.0, 8_000_000

log = logging.getLogger(__name__)


@contextmanager
def serving(path: str | Path, lesson: Lesson | None = None) -> Iterator["Service"]:
    """Own the model at `path`, which is created if need be, and leave it as one file."""
    path, lesson = Path(path), lesson or Lesson()
    with storage.owned(path):
        if path.expanduser().exists():
            model = existing_model(path, lesson)
        else:
            model = lesson.model(lesson.encoder or "dinov2-small", **lesson.settings)
        service = Service(path, model)
        try:
            yield service
        finally:
            service.close()


class Service:
    def __init__(self, path: Path, model: Model):
        self.path, self.model, self.consolidating = path, model, False
        # `reading` guards the classifier, and is never held for a disk or a solve.
        # `_changing` keeps the journal's order, and is taken first.
        self.reading, self._changing = threading.Lock(), threading.RLock()
        self._warm_up()
        name = uuid.uuid4().hex
        self._write(self._state_of(model.classifier), {"id": name, "entry": 0})
        self._journal = Journal(path, name)
        self._saved_entry, self._solved_entry = 0, -1
        self._changed_at = self._folded_at = time.monotonic()
        self._stopping = threading.Event()
        self._keeper = threading.Thread(target=self._keep_up, daemon=True)
        self._keeper.start()

    @property
    def unsaved(self) -> int:
        return self._journal.last - self._saved_entry

    def was_done(self, receipt: tuple[int, int] | None) -> bool:
        receipts = self.model.classifier._receipts or {}
        if not receipt or (request := receipts.get(receipt[0])) is None:
            return False
        if request != receipt[1]:
            message = "this Idempotency-Key was used for another request"
            raise RefusalError(409, "idempotency_conflict", message)
        return True

    def change(self, change: Change) -> bool:
        """False for a retry. A change that is refused stays in the journal, and fails there too."""
        with self._changing:
            if self.was_done(change.receipt):
                return False
            if change.vectors is None and change.labels[0] not in self.model.classes:
                raise RefusalError(
                    404, "no_such_class", f"the model has no class {change.labels[0]!r}"
                )
            self._journal.append(change)
            self._changed_at = time.monotonic()
            with self.reading:
                self.model.classifier._apply(change)
            return True

    def describe(self) -> dict[str, Any]:
        with self.reading:
            classifier = self.model.classifier
            values = {"settings": classifier.get_params(), "summary": classifier._summary(False)}
        found = description.describe(asdict(self.model.encoder), values)
        counts = ("label", "samples", "resonators")
        return {**found, "classes": [{key: c[key] for key in counts} for c in found["classes"]]}

    def file(self) -> bytes:
        return storage.to_bytes(*self._state_of(self._copy()))

    def close(self) -> None:
        self._stopping.set()
        self._keeper.join()
        with self._changing:
            try:
                if self.model.classes:
                    self.model.consolidate()
                self._write(self._state_of(self.model.classifier), None)
            finally:
                self._journal.close()
            storage.remove_journal(self.path)

    def _warm_up(self) -> None:
        """Load the encoder and compile the kernels, so that the first request is not the one."""
        if self.model.encoder.kind != "vectors":
            self.model._loaded()
        dtype = np.float64 if self.model.encoder.kind == "vectors" else np.float32
        rows = np.random.default_rng(0).standard_normal((12, 4)).astype(dtype)
        trial = SORNClassifier(8, scaling=self.model.classifier.scaling)
        trial.partial_fit(rows, np.arange(12) % 2).correct(rows[:1], [1]).consolidate()
        trial.assess(rows), trial.assess(rows[:1])

    def _copy(self) -> SORNClassifier:
        with self.reading:
            return copy.deepcopy(self.model.classifier)

    def _state_of(self, classifier: SORNClassifier) -> State:
        return classifier._state(asdict(self.model.encoder))

    def _write(self, state: State, mark: dict[str, Any] | None) -> None:
        content = storage.to_bytes(state.arrays, {**state.values, "journal": mark})
        storage.replace_content(self.path, content, as_owner=True)

    def _keep_up(self) -> None:
        pause = 0.1
        while not self._stopping.wait(pause):
            now, pause = time.monotonic(), 0.1
            overdue = now - self._folded_at > _FOLD_SECONDS or self._journal.bytes > _FOLD_BYTES
            try:
                if (
                    now - self._changed_at > _IDLE_SECONDS
                    and self._solved_entry < self._journal.last
                ):
                    self._fold_and_consolidate()
                elif overdue and self.unsaved:
                    self._fold()
            except Exception as error:  # the journal still has everything, so try again later
                log.warning(f"background upkeep failed, and will be tried again: {error}")
                pause = _FOLD_SECONDS

    def _fold(self) -> tuple[State, dict[str, Any]]:
        with self._changing:
            classifier, mark = self._copy(), self._journal.mark()
        state = self._state_of(classifier)
        if mark["entry"] > self._saved_entry:
            self._write(state, mark)
            with self._changing:
                self._journal.cut(mark)
        self._saved_entry, self._folded_at = mark["entry"], time.monotonic()
        return state, mark

    def _fold_and_consolidate(self) -> None:
        state, mark = self._fold()

        def still_wanted() -> bool:
            return self._journal.last == mark["entry"] and not self._stopping.is_set()

        summary = state.values["summary"]
        if summary["classes"] and summary["readout"] == "vote":
            self.consolidating = True
            try:
                solved = solver.consolidated(state, still_wanted)
            finally:
                self.consolidating = False
            if solved and self._take_over(SORNClassifier._restore(solved), still_wanted):
                self._write(solved, mark)
        self._solved_entry = mark["entry"]

    def _take_over(self, classifier: SORNClassifier, still_wanted: Any) -> bool:
        classifier.assess(np.ones((1, classifier.n_features_in_)))  # builds its index
        with self._changing, self.reading:
            if wanted := bool(still_wanted()):
                self.model.classifier = classifier
        return wanted
