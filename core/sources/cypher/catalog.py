"""Every label, relationship type and property key of a graph: complete, unlike the schema."""

import math
import time
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import process, utils

from core.errors import SettingsError
from core.sources.cypher.places import Kind
from core.sources.cypher.runner import Transaction
from core.sources.secrets.names import is_secret_column, looks_secret, may_be_secret_column

# The embedded graph's db.propertyKeys() lists only the properties that have an index.
_SCANS_FOR_KEYS = (
    "MATCH (n) UNWIND keys(n) AS key RETURN DISTINCT key",
    "MATCH ()-[n]->() UNWIND keys(n) AS key RETURN DISTINCT key",
)


@dataclass(frozen=True)
class Catalog:
    labels: frozenset[str]
    relationships: frozenset[str]
    keys: frozenset[str]

    def names(self, kind: Kind) -> frozenset[str]:
        return self.labels if kind == "label" else self.relationships

    @cached_property
    def secret_keys(self) -> list[str]:
        """Those that are a secret under some label or type, such as `value` beside `ApiToken`."""
        names = self.labels | self.relationships
        return sorted(
            key
            for key in filter(may_be_secret_column, self.keys)
            if looks_secret(key) or any(is_secret_column(name, key) for name in names)
        )

    def check_hidden(self, hidden: tuple[str, ...], source: str) -> None:
        """A misspelt name would hide nothing, and nobody would notice."""
        names = self.labels | self.relationships
        folded_names = {name.casefold() for name in names}
        folded_keys = {key.casefold() for key in self.keys}
        for entry in hidden:
            folded = entry.casefold()
            keys = [folded[len(n) + 1 :] for n in folded_names if folded.startswith(f"{n}.")]
            if folded in folded_names or folded_keys.intersection(keys):
                continue
            if keys:
                missing, nearest = "property", _nearest(keys[0], self.keys)
            else:
                missing = "label or relationship type"
                nearest = _nearest(entry.partition(".")[0], names)
            raise SettingsError(
                f"The source {source} hides {entry}, but its graph has no such {missing}{nearest}. "
                "Correct or remove that entry of `hidden`; until then the source answers nothing."
            )


class CatalogReader:
    """Reads anew each time, so that a label which appeared a moment ago is hidden too."""

    def __init__(self, scan_seconds: float) -> None:
        self._scan_seconds = scan_seconds
        self._scanned: frozenset[str] = frozenset()
        self._scan_expires = -math.inf

    async def read(self, transaction: Transaction, *, rescan: bool) -> Catalog:
        """The embedded graph's keys cost a scan, which is kept for a while unless `rescan`."""
        if transaction.engine == "neo4j":
            keys = await _column(transaction, "CALL db.propertyKeys()")
        else:
            if rescan or time.monotonic() > self._scan_expires:
                self._scanned = await _column(transaction, *_SCANS_FOR_KEYS)
                self._scan_expires = time.monotonic() + self._scan_seconds
            keys = self._scanned
        return Catalog(
            labels=await _column(transaction, "CALL db.labels()"),
            relationships=await _column(transaction, "CALL db.relationshipTypes()"),
            keys=keys,
        )


async def _column(transaction: Transaction, *statements: str) -> frozenset[str]:
    return frozenset([row[0] for one in statements for row in await transaction.rows(one)])


def _nearest(name: str, real: frozenset[str]) -> str:
    found = process.extractOne(name, sorted(real), processor=utils.default_process)
    return f" (the nearest is {found[0]})" if found else ""
