"""Showing a stream to a learner, and scoring it after each task."""

import difflib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..progress import progress
from . import confidence
from .journal import Journal
from .measures import Result, state_bytes, summarise
from .methods import METHODS, Method, of_user
from .scenarios import SCENARIOS
from .streams import Array, Draw, Scenario, Stream, Task

_ROWS_A_CALL = 1000
_Named = TypeVar("_Named")


def look_up(name: str, known: Mapping[str, _Named], kind: str) -> _Named:
    if name.lower() not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise InputError(f"there is no {kind} {name!r}; {hint}`everlearn bench --list` has all")
    return known[name.lower()]


def run(
    scenario: str | Scenario,
    method: Any = "everlearn",
    seeds: int = 1,
    *,
    settings: Mapping[str, Any] | None = None,
    tune: bool = False,
    validation: bool = False,
    quick: bool = False,
    final_only: bool = False,
    journal: Journal | None = None,
) -> Result:
    """Benchmark one method on one scenario.

    Parameters
    ----------
    scenario
        A name from `SCENARIOS`, or what `from_arrays` gives.
    method
        A name from `METHODS`; or a learner with `partial_fit` and `predict`, which is copied for
        each seed; or a function without arguments that makes one.
    seeds
        Each seed has its own order of classes and samples, and its own initial weights.
    settings
        Keyword arguments for the method.
    tune
        First choose the best of the method's candidate settings on the validation split.
    validation
        Score held-out training rows in place of the test rows.
    quick
        Use a small part of the data.
    final_only
        Score only after the last task. It is faster, and gives no forgetting.
    journal
        Keeps each finished seed, so that a call that was interrupted can resume.
    """
    chosen = look_up(scenario, SCENARIOS, "scenario") if isinstance(scenario, str) else scenario
    if isinstance(method, str):
        method = look_up(method, METHODS, "method")
    method = method if isinstance(method, Method) else of_user(method)
    if not isinstance(seeds, int) or seeds < 1:
        raise InputError(f"seeds must be a positive number of runs, not {seeds!r}")

    def once(settings: dict[str, Any], draw: Draw, final_only: bool) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            title = f"{method.name} on {chosen.name}, seed {draw.seed}"
            stream = chosen.build(draw)
            learner = method.make(stream, draw.seed, settings)
            return one_run(stream, method, learner, draw.seed, final_only, title)

        key = [chosen.name, method.name, settings, draw, final_only]
        return journal.recall(key, work) if journal else work()

    used = dict(settings or {})
    if tune:
        candidates = [{**candidate, **used} for candidate in method.candidates()]
        used = max(
            candidates, key=lambda tried: once(tried, Draw(0, True, quick), True)["curve"][-1]
        )
    runs = [once(used, Draw(seed, validation, quick), final_only) for seed in range(seeds)]
    described = {"gets": list(method.gets), "settings": used}
    return summarise(runs, scenario=chosen.name, method=method.name, **described)


def one_run(
    stream: Stream, method: Method, learner: Any, seed: int, final_only: bool, title: str
) -> dict[str, Any]:
    count, seconds, samples = len(stream.tasks), 0.0, 0
    matrix, curve = np.full((count, count), np.nan), np.full(count, np.nan)
    random, epochs = np.random.default_rng(seed), stream.epochs if method.gradient else 1
    tell = _teller(stream, method, learner)
    with progress(title, count) as advance:
        for number, task in enumerate(stream.tasks):
            last, start = number == count - 1, time.perf_counter()
            tell(number)
            corrects = task.corrects and hasattr(learner, "correct")
            teach = learner.correct if corrects else learner.partial_fit
            for rows in _calls(len(task.y), epochs, random):
                teach(task.shown(task.x[rows]), task.y[rows])
                samples += len(rows)
            for label in task.forgets:
                _call(learner, "forget", label)
            if "boundaries" in method.gets or stream.task_ids:
                _call(learner, "end_task")
            if last:  # solves for the scores on the way are the benchmark's cost, not the method's
                _call(learner, "consolidate")
            seconds += time.perf_counter() - start
            if last or not (final_only or method.joint):
                _call(learner, "consolidate")
                tested = stream.tasks[: count if stream.whole_test_set else number + 1]
                for other, old in enumerate(tested):
                    tell(other)
                    matrix[number, other] = _accuracy(learner, old)
                weights = [len(t.test_y) if stream.whole_test_set else 1 for t in tested]
                curve[number] = np.average(matrix[number, : len(tested)], weights=weights)
            advance(1)
    if method.joint:  # it has had all the data at once, and so has nothing to forget
        matrix[np.diag_indices(count)] = matrix[-1]
    return {
        "matrix": matrix.tolist(),
        "curve": curve.tolist(),
        "bytes": state_bytes(learner),
        "samples_per_second": samples / seconds,
        **confidence.measure(stream, learner),
    }


def _calls(size: int, epochs: int, random: np.random.Generator) -> Iterator[Array]:
    for epoch in range(epochs):
        order = random.permutation(size) if epoch else np.arange(size)
        yield from (order[start : start + _ROWS_A_CALL] for start in range(0, size, _ROWS_A_CALL))


def _call(learner: Any, name: str, *arguments: Any) -> None:
    if hasattr(learner, name):
        getattr(learner, name)(*arguments)


def _teller(stream: Stream, method: Method, learner: Any) -> Callable[[int], None]:
    if stream.task_ids or "task ids" in method.gets:
        return lambda task: setattr(learner, "task", task)
    return lambda _: None


def _accuracy(learner: Any, task: Task) -> float:
    guesses = np.asarray(learner.predict(task.shown(task.test_x)))
    if guesses.shape != task.test_y.shape:
        raise InputError(f"predict gave shape {guesses.shape} for {len(task.test_y)} rows")
    return float(np.mean(guesses == task.test_y))
