"""Names that differ only in form, and names that are merely near."""

from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz, process

from core.analysis.checks.row_names import name_columns
from core.analysis.words import words
from core.sources.schema import Table

_NEAR_ENOUGH = 60
_SUGGESTIONS = 3
_PLURALS = (("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("s", ""))


@lru_cache(maxsize=20_000)
def plain(name: str) -> str:
    """Without letter case, separators and plurals. A stemmer would equate `rating` and `rate`."""
    return "".join(map(_singular, words(name)))


def variants_in(table: Table, written: str) -> list[str]:
    """The columns that a name is a form of. In `film`, `film_title` is `title`, `id` `film_id`."""
    wanted, prefix = plain(written), plain(table.bare_name)
    same = [column.name for column in table.columns if plain(column.name) == wanted]
    if same or not wanted:
        return same
    if wanted == prefix and len(names := name_columns(table)) == 1:
        return list(names)
    if wanted in ("name", prefix + "name") and not name_columns(table):
        return [column.name for column in table.columns if plain(column.name) == prefix]
    return [
        column.name
        for column in table.columns
        if wanted == prefix + plain(column.name) or prefix + wanted == plain(column.name)
    ]


def nearest(written: str, names: Iterable[str]) -> list[str]:
    """Qualified names are compared by their last part."""
    choices = {name: name.rpartition(".")[2] for name in names}
    found = process.extract(
        written,
        choices,
        scorer=fuzz.WRatio,
        processor=str.casefold,
        score_cutoff=_NEAR_ENOUGH,
        limit=_SUGGESTIONS,
    )
    return [name for _, _, name in found]


def _singular(word: str) -> str:
    for plural, singular in _PLURALS:
        if word.endswith(plural) and len(word) > len(plural):
            return word.removesuffix(plural) + singular
    return word
