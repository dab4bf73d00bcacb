"""What a check is given, and what it gives back."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo

from core.analysis.grounding.values import Values
from core.errors import ThreadqueryError
from core.sources.result import Result
from core.sources.schema import Schema
from core.sources.source import Source
from core.sources.visibility import Visibility

Kind = Literal[
    "unknown-name",
    "wrong-direction",
    "merged-names",
    "fan-out",
    "unknown-value",
    "wrong-join",
    "null-logic",
    "day-cut-off",
    "hidden-tie",
    "missing-join",
    "bare-id",
    "unasked-filter",
    "wrong-period",
    "missing-group",
    "uncounted",
    "no-data",
]


@dataclass(frozen=True)
class Mend:
    query: str
    change: str
    """What the reply tells the asker, such as "Changed 'PG13' to 'PG-13', as it is stored."."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    """One or two plain sentences, fit for the asker and for a model that must rewrite."""
    mend: Mend | None = None
    """Only where the fix is certain."""


@dataclass(kw_only=True)
class Inspection:
    source: Source
    visibility: Visibility
    schema: Schema
    """The visible schema, with inferred joins and those of the context file among its links."""
    values: Values
    question: str = ""
    """Empty for a person's own query."""
    told: str = ""
    """What else the model had to go on: the conversation, definitions, the years around today."""
    stands_alone: bool = False
    """The model was given no earlier turn, definition, example or document beside the question."""
    timezone: ZoneInfo | None = None
    """That of the query under inspection, so that probes cut days as it does."""
    seconds: float = 2
    """What all probes together may take."""
    unfinished: bool = field(default=False, init=False)
    """Some probe ran out of time, so a check could not be completed."""

    async def probe(self, query: str) -> Result | None:
        """Run a cheap read, through the guard. None if it failed or time is up."""
        loop = asyncio.get_running_loop()
        started = loop.time()
        try:
            if self.seconds <= 0:
                raise TimeoutError
            async with asyncio.timeout(self.seconds):
                return await self.source.query(query, self.visibility, timezone=self.timezone)
        except TimeoutError:
            self.unfinished = True
        except ThreadqueryError:
            pass
        finally:
            self.seconds -= loop.time() - started
        return None
