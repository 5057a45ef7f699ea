"""Finding and ordering names as people expect: without regard to case or accents, and with numbers by their size."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1 << 17)
def folded(text: str) -> str:
    return "".join(own for own in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(own))


def matches(search: str, name: str, *texts: str) -> bool:
    """Each word must lie anywhere in the name, or begin a word of the texts.

    >>> matches("rio", "Río Ebro"), matches("low", "weir", "pH is below"), matches("bel", "weir", "pH is below")
    (True, False, True)
    """
    return all(
        word in folded(name) or any(re.search(rf"(?<![a-z0-9]){re.escape(word)}", folded(text)) for text in texts)
        for word in folded(search).split()
    )


@lru_cache(maxsize=1 << 17)
def natural(name: str) -> str:
    """A key by which `weir-11` comes before `weir-100`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), folded(name))
