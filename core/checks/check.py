"""What a check is, what it is given and what it reports. SQL and Cypher share all of it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Generic, TypeVar
from zoneinfo import ZoneInfo

from core.grounding.grounder import Grounder
from core.grounding.metrics import Metric
from core.grounding.values import Values
from core.sources.result import Result
from core.sources.source import Source
from core.types.cells import Cell, to_text
from core.types.errors import ScanRefused, ThreadqueryError
from core.types.formatting import finite
from core.types.schema import Schema
from core.types.visibility import Visibility
from core.types.words import words

Row = tuple[Cell, ...]
Query = TypeVar("Query")

WHOLE_MESSAGE = "{message}"
"""For `QueryCheck.without_rows`, if a check's messages hold names and never a stored value."""
BROKEN_JOINS = ("wrong-join", "missing-join")
"""For `QueryCheck.skipped_after`: totals and ranks of wrongly joined rows tell nothing more."""

_FLOAT_DIGITS = 10

_NAME = r"(?:sur)?(?:name|title)s?"

ABOUT_NAMES = (
    r"\b(?:(?:same|common|popular|frequent|distinct|different|unique|duplicated?|shar\w+)(?: \w+)?"
    rf"|each|per|by|which|many|number of)(?: \w+)? {_NAME}\b|\bnamesakes?\b"
)
"""As in "the most common surname" or "revenue per product name"."""
MENTIONS_NAMES = rf"\b{_NAME}\b"
WITHOUT_REPEATS = r"\b(?:unique|distinct|different)\b"
ABOUT_PAIRS = r"\b(?:combinations?|pairs?|pairings?|cross)\b"
ABOUT_NULLS = r"\b(?:nulls?|missing|empty|blank)\b"
ABOUT_OCCURRENCES = r"\b(?:times|often|frequen\w+|lines|paths|occurrences)\b"
SETTLES_TIES = r"\b(?:ties?|tied|tiebreak\w*|alphabetical\w*|then by|sort\w*|ordered by)\b"
INCLUDES_THE_START = r"\b(?:or after|or later|since|from|starting|onwards?)\b"


@dataclass(frozen=True)
class Fix:
    """A rewritten query that is run in place of the model's.

    A fix never changes what a query means. It is only for text that has one reading and cannot
    work as written: a name's letter case or quoting, a function with an exact translation, or an
    arrow that no relationship follows.
    """

    query: str
    change: str
    """What the reply tells the asker, such as "Changed Film to film."."""


@dataclass(frozen=True)
class Problem:
    """What a check yields for one fault in a query."""

    message: str
    """One or two plain sentences with the evidence, for the asker and for the model."""
    fix: Fix | None = None
    unless: str = ""
    """A regular expression. If the question matches, the query is taken to be meant as it is.

    It is searched in the question's words, in lower case with one space between them. Checks
    never see the question, so its wording can silence a problem but cannot raise one.
    """


@dataclass(frozen=True)
class QueryCheck(Generic[Query]):
    """One kind of fault in one language. A check's module names it `CHECK`.

    Each function takes a `SqlQuery` or a `CypherQuery`, and yields problems:

        async def sampled(query: SqlQuery) -> AsyncIterator[Problem]:
            if query.parsed.tree.find(exp.TableSample):
                yield Problem("The query reads only a sample of the rows.")

        CHECK = QueryCheck("sampled", after=[sampled])
    """

    kind: str
    before: Sequence[Callable[[Query], AsyncIterator[Problem]]] = ()
    """The functions to call before the query runs."""
    after: Sequence[Callable[[Query], AsyncIterator[Problem]]] = ()
    """The functions to call once it has run, with its rows in `query.result`."""
    without_rows: str = ""
    """What the model is told when `share_rows` is false. By default it learns only the kind."""
    sent_back: bool = True
    """False if the model could not do better, so that the reply warns at once."""
    skipped_after: tuple[str, ...] = ()
    """It does not run if an earlier check found one of these kinds."""


@dataclass(frozen=True)
class Finding:
    """A problem that stands, with the check that found it."""

    check: QueryCheck[Any] = field(compare=False, repr=False)
    message: str
    fix: Fix | None = None

    @property
    def kind(self) -> str:
        return self.check.kind

    def for_model(self, *, share_rows: bool) -> str:
        if share_rows:
            return self.message
        allowed = self.check.without_rows or f"The check {self.kind} found a fault in it."
        return allowed.replace(WHOLE_MESSAGE, self.message)


@dataclass(kw_only=True)
class Inspection:
    """What the checks of one query may read: a source, as one audience sees it."""

    source: Source
    visibility: Visibility
    schema: Schema
    """The visible schema. Its links include inferred joins and those of the context file."""
    values: Values
    metrics: Sequence[Metric] = ()
    """The governed metrics that can be asked for in place of a query."""
    only: Sequence[str] | None = None
    """The kinds of check to run, if not all."""
    by_model: bool = False
    """False for a query that a person wrote."""
    timezone: ZoneInfo | None = None
    """The zone that the query itself runs in, so that probes cut days as it does."""
    seconds: float = 2
    """The time that is left for probes."""
    unfinished: bool = field(default=False, init=False)
    """Whether some check could not be completed."""
    _answers: dict[str, Result | None] = field(default_factory=dict, init=False)

    async def probe(self, query: str) -> Result | None:
        """Run a cheap read, through the guard. None if it failed or time is up."""
        if query not in self._answers:
            self._answers[query] = await self._run(query)
        return self._answers[query]

    async def _run(self, query: str) -> Result | None:
        loop = asyncio.get_running_loop()
        started = loop.time()
        try:
            if self.seconds <= 0:
                raise TimeoutError
            async with asyncio.timeout(self.seconds):
                return await self.source.query(
                    query, self.visibility, timezone=self.timezone, probe=True
                )
        except (TimeoutError, ScanRefused):
            self.unfinished = True
        except ThreadqueryError:
            pass
        finally:
            self.seconds -= loop.time() - started
        return None


async def inspection_of(
    source: Source, grounder: Grounder, visibility: Visibility, seconds: float
) -> Inspection:
    schema, values = await grounder.schema(visibility), await grounder.values(visibility)
    return Inspection(
        source=source, visibility=visibility, schema=schema, values=values, seconds=seconds
    )


def comparable(row: Iterable[Cell]) -> tuple[str, ...]:
    """A row as text, without what varies between runs: a float's last digits, a list's order."""
    return tuple(map(_comparable, row))


def differing_rows(one: Iterable[Row], other: Iterable[Row]) -> list[tuple[str, ...]]:
    """The rows that only one of two results has. The order of rows does not count."""
    first, second = Counter(map(comparable, one)), Counter(map(comparable, other))
    return [*(first - second), *(second - first)]


def _comparable(cell: Cell) -> str:
    if isinstance(cell, list):
        return repr(sorted(comparable(cell)))
    if (number := finite(cell)) is None:
        return to_text(cell)
    return str(int(number)) if number == int(number) else f"{float(number):.{_FLOAT_DIGITS}g}"


def any_of(*patterns: str) -> str:
    return "|".join(filter(None, patterns))


def before_day(day: date) -> str:
    """As in "before 31 March", but not "on or before 31 March"."""
    before = r"(?<!or )(?<!no )(?<!not )\b(?:before|prior to|earlier than)"
    return rf"{before}(?: \w+){{0,2}} 0?{day.day}\b"


def counting(name: str) -> str:
    """As in "how many orders", for the table or label Order."""
    noun = " ".join(words(name)).removesuffix("y")
    how_many = r"how many|number of|count(?: of)?|most|fewest|least|than \w+"
    return rf"\b(?:{how_many}) (?:\w+ )?{noun}(?:y|i?e?s)?\b" if noun else ""
