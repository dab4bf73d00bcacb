"""Words of questions and of names, reduced so that they can be compared."""

import re
from functools import cache, lru_cache
from itertools import chain

import snowballstemmer

from core.types.text import fold

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]+|\d+")
STOP_WORDS = frozenset(
    """a about all also an and any are as at be been but by can could did do does each every find
    for from get give had has have how i if in into is it its just list many me more most much my
    no not of on only or our per please s show so some tell than that the their them then there
    these they this those to us was we were what when where which who whose why will with would
    you your""".split()  # noqa: SIM905
)
MONTHS = tuple(
    """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
)
# How questions ask, whatever they are about. A name or a value that holds one says little.
_ORDINARY_WORDS = """
    above across after ago along alphabetical among amount anything appear ascending average avg
    before below best between big biggest both bottom calculate code common compare contain
    corresponding count current date day descending description detail different display distinct
    during earliest either else ever exactly except exist fewer fewest first five four
    frequent full good great greater greatest group happen here high higher highest however id
    include info information involve kind large larger largest last late latest least less like long
    longer longest look low lower lowest made make max maximum mean min minimum month multiple name
    need never new newest next none now num number often old older oldest one other out over overall
    past percent percentage popular previous provide rank ratio recent record respective result
    return same see several short shorter shortest since single small smaller smallest sort sum take
    ten though three time today together top total twice two type under unique unless until up use
    value various want week well whether within without worst year yes yesterday young younger
    youngest
"""
# Words that ask for a fact without naming it, and the names that such facts usually have.
_RELATED = {
    "revenue income turnover earn spend sales money profit": "payment sale invoice order price",
    "live located based reside": "address city location",
    "buy purchase": "order sale purchase",
}
# Forms that a stemmer cannot bring together.
_IRREGULAR = {
    "bought": "buy",
    "children": "child",
    "people": "person",
    "paid": "pay",
    "sell": "sale",
    "selling": "sale",
    "sells": "sale",
    "sold": "sale",
    "spent": "spend",
    "taught": "teach",
    "won": "win",
    "written": "write",
    "wrote": "write",
}
_NOT_ALPHANUMERIC = re.compile(r"[^\w+#]|_")


def words(text: str) -> list[str]:
    """`unitPrice` and `unit_price` are both two words."""
    return _WORD.findall(_folded(_CASE_CHANGE.sub(" ", text)))


def terms(text: str) -> dict[str, str]:
    """The words that carry meaning, by their stems."""
    return {stem(word): word for word in words(text) if word not in STOP_WORDS}


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(_IRREGULAR.get(word, word)))


def stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, words(text)))


def is_ordinary(term: str) -> bool:
    return term in _ordinary_terms() or term.isdigit() or len(term) == 1


@cache
def _ordinary_terms() -> frozenset[str]:
    return frozenset(stems(_ORDINARY_WORDS))


@lru_cache(maxsize=5_000)
def related_terms(term: str) -> frozenset[str]:
    names = (stems(names) for asked, names in _RELATED.items() if term in stems(asked))
    return frozenset(chain.from_iterable(names)) - {term}


def squash(text: str) -> str:
    """Without case, accents, spaces and punctuation. `C++` and `C#` keep their signs."""
    return _NOT_ALPHANUMERIC.sub("", _folded(text))


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else fold(text)
