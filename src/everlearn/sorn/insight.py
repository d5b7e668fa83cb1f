"""What a classifier can say of itself: who decided, and which classes look wrong."""

from dataclasses import dataclass

import numpy as np

from . import scoring
from .compiled import Array
from .labels import Label
from .learner import Learner

# A resonator is disputed when, left out, it gives another class this much more than its own.
_DISPUTE_MARGIN = 0.5


@dataclass(frozen=True)
class Voter:
    """A resonator that took part in a decision."""

    label: Label
    count: float  # the samples that it stands for
    distance: float  # from the input, in the model's metric
    share: float  # of the decision; all shares sum to 1


@dataclass(frozen=True)
class ClassSummary:
    label: Label
    samples: int
    resonators: int
    most_alike: Label | None  # the class with the nearest mean
    separation: float | None  # the distance to that mean, in this class's own radii
    disputed: int  # samples whose neighbours clearly say another class
    disputed_by: Label | None  # the class that claims most of them


def explain(learner: Learner, labels: list[Label], vector: Array, solved: bool) -> list[Voter]:
    """Each class's share of the decision, divided among its resonators by their votes."""
    evidence, scores = next(learner.score(vector, solved))
    slots, shares = learner.codebook.slots, scores.shares[0]
    deciding = evidence.weights[0] > 0
    voters, weights = evidence.voters[0][deciding], evidence.weights[0][deciding]
    index = learner.index
    query = index.metric.project(learner.scaling.apply(vector))
    if shares.argmax() not in slots["label"][voters]:
        # It won by its mean or by the regression, so its nearest resonator speaks for it.
        members = np.flatnonzero(slots["label"] == shares.argmax())
        nearest = members[np.linalg.norm(index.vectors[members] - query, axis=1).argmin()]
        voters, weights = np.append(voters, nearest), np.append(weights, 1.0)
    numbers = slots["label"][voters]
    weights = shares[numbers] * weights / np.bincount(numbers, weights)[numbers]
    distances = np.linalg.norm(index.vectors[voters] - query, axis=1)
    return [
        Voter(
            labels[numbers[i]],
            float(slots["weight"][voters[i]]),
            float(distances[i]),
            float(weights[i] / weights.sum()),
        )
        for i in np.argsort(-weights, kind="stable")
    ]


def summarise(learner: Learner, labels: list[Label]) -> list[ClassSummary]:
    slots = learner.codebook.slots
    resonators = np.bincount(slots["label"], minlength=len(labels))
    alike, separations = _nearest_classes(learner)
    claimants = _claimants(learner)
    summaries = []
    for number, label in enumerate(labels):
        disputed = (slots["label"] == number) & (claimants >= 0)
        claims = np.bincount(claimants[disputed], slots["weight"][disputed])
        separation = separations[number]
        summaries.append(
            ClassSummary(
                label=label,
                samples=round(learner.class_samples[number]),
                resonators=int(resonators[number]),
                most_alike=labels[alike[number]] if alike[number] >= 0 else None,
                separation=float(separation) if np.isfinite(separation) else None,
                disputed=round(float(claims.sum())),
                disputed_by=labels[claims.argmax()] if len(claims) else None,
            )
        )
    return summaries


def _nearest_classes(learner: Learner) -> tuple[Array, Array]:
    classes = len(learner.class_samples)
    alike, separations = np.full(classes, -1), np.full(classes, np.inf)
    slots = learner.codebook.slots
    present = np.unique(slots["label"])
    if len(present) < 2:
        return alike, separations
    index = learner.index
    means = index.class_means
    squares = np.square(index.vectors - means[slots["label"]]).sum(axis=1) * slots["weight"]
    squares += slots["spread"] * index.metric.spread_gain
    scatter = np.bincount(slots["label"], squares, classes)
    candidates = means[present]
    norms = np.square(candidates).sum(axis=1)
    for rows in np.array_split(np.arange(len(present)), len(present) // 512 + 1):
        distances = norms[rows, None] + norms - 2 * candidates[rows] @ candidates.T
        distances[np.arange(len(rows)), rows] = np.inf
        own = present[rows]
        alike[own] = present[distances.argmin(axis=1)]
        with np.errstate(divide="ignore", invalid="ignore"):
            radii = scatter[own] / index.classes.weights[own]
            separations[own] = np.sqrt(np.maximum(distances.min(axis=1), 0) / radii)
    return alike, separations


def _claimants(learner: Learner) -> Array:
    """For each resonator, the other class that clearly claims it when it is left out, or -1."""
    labels = learner.codebook.slots["label"]
    claimants = np.full(len(labels), -1)
    testable = np.flatnonzero(np.bincount(labels)[labels] > 1)
    for start in range(0, len(testable), learner.chunk_rows):
        slots, index = testable[start : start + learner.chunk_rows], learner.index
        evidence = scoring.gather(index, index.vectors[slots], without=slots)
        shares = scoring.blend(evidence, learner.class_samples, learner.tuning.mean_weight).shares
        margins = shares.max(axis=1) - shares[np.arange(len(slots)), labels[slots]]
        claimants[slots] = np.where(margins > _DISPUTE_MARGIN, shares.argmax(axis=1), -1)
    return claimants
