"""Names that people type, such as a participant's or an activity's, and when two of them are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "-nan", "-nan(ind)", "null", "none", "-", ".")


@lru_cache(maxsize=4096)
def name_key(name: str | None) -> str:
    """Equal for names that differ only in case, spacing, leading zeros or a full stop; "" for NA and such."""
    text = unicodedata.normalize("NFKC", _tidy(name or "")).casefold().rstrip(".")
    if text in MISSING:
        return ""
    whole_number = re.fullmatch(r"(-?\d+)[.,]0+", text)  # as a column of floats spells it
    return re.sub(r"(?<![\d.])0+(?=\d)", "", whole_number[1] if whole_number else text)


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the most common way to write it among `names`, or "" if it is missing.

    `names` may be a map of their counts.
    """
    counts = Counter(names)
    chosen = {"": ""}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        chosen.setdefault(name_key(name), _tidy(name))
    return {name: chosen[name_key(name)] for name in counts}


def _tidy(name: str) -> str:
    """With single spaces, composed accents, and no invisible characters."""
    words = unicodedata.normalize("NFC", name).split()
    return " ".join("".join(filter(str.isprintable, word)) for word in words).strip()
