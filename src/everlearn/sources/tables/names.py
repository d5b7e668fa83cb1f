"""The names that people give to columns."""

import re
import unicodedata


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In each pair, a name of the first set is taken before any of the second.
LABEL_NAMES = (
    _set("label labels class classlabel"),
    _set("category intent target classname labelname labeltext species sentiment topic tag y"),
)
TEXT_NAMES = (
    _set("text texts sentence utterance"),
    _set("message query question review comment content body tweet description document input"),
)
REMARK_NAMES = _set("remark remarks note notes comments")
_BOOKKEEPING = _set("id uuid index idx row rowid no nr date time datetime timestamp split fold")
# Short ones are left out, because data has them too.
HEADER_WORDS = frozenset().union(*LABEL_NAMES, *TEXT_NAMES, _set("id path file image")) - {"y"}


def plain(name: str) -> str:
    """Without case, spaces and joiners: "Class Name" and "class_name" are one name."""
    return re.sub(
        r"[\s_\ufeff\u200b]+|(?<=[^\W\d])-", "", unicodedata.normalize("NFKC", name).casefold()
    )


def is_bookkeeping(name: str) -> bool:
    """Row numbers, identifiers and times, which say nothing of a class."""
    pattern = r"(?i:#?|unnamed: ?\d+|__index_level_\d+__|.*[ _.-]id)|.*[a-z](Id|ID)"
    return plain(name) in _BOOKKEEPING or bool(re.fullmatch(pattern, name.strip()))
