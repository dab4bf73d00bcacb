"""One pass over a source: its queries, its time, and what it found or had to leave out."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from core.cells import Cell, to_text
from core.errors import AccessDenied, QueryError, QueryTimeout, Refused
from core.knowledge.options import KnowledgeOptions
from core.knowledge.quality.assessment import Defect
from core.sources.result import Result
from core.sources.schema import Schema
from core.sources.source import Source
from core.sources.visibility import Visibility
from core.text import listed, shorten

NAMES_LISTED = 5


class Unchecked(Exception):
    """A check cannot be made. The message is the reason, as the end of a sentence."""


class Examination:
    def __init__(
        self, source: Source, schema: Schema, visibility: Visibility, options: KnowledgeOptions
    ) -> None:
        self._source = source
        self._seconds = options.validate_seconds
        self._deadline = time.monotonic() + options.validate_seconds
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self.schema = schema
        self.visibility = visibility
        self.sample_rows = options.sample_rows
        self.findings: list[Defect] = []

    @contextmanager
    def checking(self, what: str) -> Iterator[None]:
        """A check that fails is noted as skipped, and the others go on."""
        try:
            yield
        except Unchecked as reason:
            self._skipped[str(reason)].append(what)
        except AccessDenied:
            self._skipped["it would reach data that is hidden here"].append(what)
        except QueryTimeout:
            self._skipped["the query ran past query_seconds"].append(what)
        except (Refused, QueryError) as error:
            self._skipped[shorten(str(error), 300).rstrip(".")].append(what)

    @property
    def skipped(self) -> list[str]:
        return [
            f"Could not check {listed(what, NAMES_LISTED)}: {why}."
            for why, what in self._skipped.items()
        ]

    async def query(self, text: str) -> Result:
        if time.monotonic() > self._deadline:
            raise Unchecked(
                f"the {self._seconds:g} s of validate_seconds were used up. "
                "Name fewer tables, or raise that setting"
            )
        return await self._source.query(text, self.visibility)

    async def numbers(self, text: str) -> list[int]:
        """The one row of a query that counts."""
        return [number(cell) for cell in (await self.query(text)).rows[0]]

    async def require_whole(self, listing: str) -> None:
        """Records that look equal may differ in what is hidden."""
        if (await self._source.vet(listing, self.visibility)).withheld:
            raise Unchecked("what tells them apart may be hidden here")


def number(cell: Cell) -> int:
    return 0 if cell is None else int(to_text(cell))


def shown(cells: Iterable[Cell]) -> str:
    return ", ".join(shorten(to_text(cell), 60) for cell in cells if cell is not None) or "NULL"
