"""The parts of a data set that are for training, and those that are held out."""

import re
from collections.abc import Collection
from functools import lru_cache

from ..errors import InputError
from .samples import Reading, listed

TRAIN, VALIDATION, TEST, UNLABELLED = "train", "validation", "test", "unlabelled"
ALL, NONE = "all", "none"  # for --split: every split, and "these names are classes"
_WORDS = {
    TRAIN: "train(?:ing)?",
    VALIDATION: "val(?:id(?:ation|ate)?)?|dev",
    TEST: "test(?:ing)?|eval(?:uation)?|holdout|heldout",
    UNLABELLED: "pred(?:ict(?:ion)?)?|unlabell?ed",
}
_FILLER = "(?:[ _.-]*(?:set|data(?:set)?|split|images?|imgs?|files|dir|folder|labels|[0-9]+))*"
_ANY = "|".join(f"(?P<{split}>{words})" for split, words in _WORDS.items())


@lru_cache(maxsize=4096)
def split_of(name: str, exactly: bool = False) -> str | None:
    """ "Training Set" and "val2017" are exactly splits. "seg_test" may be, as "test_tube" may."""
    word = f"(?:{_ANY}){_FILLER}"
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:200].strip()).lower()
    found = re.fullmatch(word, spaced) or (
        None if exactly else re.search(f"(?<![a-z]){word}(?![a-z])", spaced)
    )
    return found.lastgroup if found else None


def splits_among(names: Collection[str]) -> dict[str, str]:
    """Each name's split, for those that are one. Beside "bus" and "car", "train" is a class."""
    exact = {name: split for name in names if (split := split_of(name, exactly=True))}
    loose = {name: split for name in names if (split := split_of(name))}
    if TRAIN in loose.values() and len(set(loose.values())) > 1:
        # They are splits if they differ in no other word, or if there is little else.
        stems = {re.sub(f"{_ANY}|[^a-z]", "", name.lower()) for name in loose}
        if len(stems) == 1 or len(names) <= len(loose) + 1:
            return loose
    if len(exact) == len(names) or set(exact.values()) - {TRAIN}:
        return exact
    return {}


def choose(
    names: Collection[str], reading: Reading, where: object
) -> tuple[dict[str, str], set[str]]:
    """The splits among the names, and the names to take."""
    asked = reading.split
    splits = {} if asked == NONE or not (asked or reading.labelled) else splits_among(sorted(names))
    if len(splits) == 1 and next(iter(splits)) in reading.model_classes:
        splits = {}
    if not splits or asked == ALL:
        return splits, set(names)
    if asked in splits:
        return splits, {asked}
    usual = [TEST, VALIDATION] if reading.for_testing else [TRAIN]
    order = [split_of(asked)] if asked else usual
    for wanted in order:
        if found := {name for name, split in splits.items() if split == wanted}:
            return splits, found
    # Without a training split, whatever is not held out is for training.
    if order == [TRAIN] and (others := set(names) - set(splits)):
        return splits, others
    raise InputError(
        f"{where}: has no {asked or usual[0]} split, only {listed(splits)}; name the one to use, "
        f"as in --split {next(iter(splits))!r}, or give --split none if these are no splits"
    )


def passed_over(where: object, taken: Collection[str], left: Collection[str]) -> str:
    took = f"took {listed(taken)}, and " if taken else ""
    return (
        f"{where}: {took}left out {listed(left)}; --split takes another split, `all` of them, or "
        "`none` if these are no splits"
    )
