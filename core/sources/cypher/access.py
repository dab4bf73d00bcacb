"""Holds a query's footprint against what an audience may see.

A node can carry several labels, and a pattern need not name any. Where the text of a query does
not settle what it may reach, the graph is asked: by labels and types alone, never by a value.
"""

from collections.abc import Awaitable, Callable, Iterable

from core.sources.cypher.catalog import GraphCatalog
from core.sources.cypher.footprint import Footprint, GraphPlace
from core.sources.cypher.syntax import quote
from core.sources.cypher.vocabulary import NAME_PROCEDURES
from core.sources.masking import VALUE_FOLLOWS
from core.types.errors import AccessDenied, QueryError
from core.types.schema import Schema
from core.types.secret_names import (
    SECRET_NAME,
    SECRET_NUMBER_NAME,
    SECRET_SETTING,
    looks_secret,
    may_hold_json,
    row_keys,
)
from core.types.text import shorten
from core.types.visibility import Visibility

# Stands in for the label of a node that has none. No rule can name it, so a list of grants
# does not cover it.
NO_LABEL = "\0"
_JSON_SECRET = (
    f'.*"(?:{SECRET_NAME}"{VALUE_FOLLOWS}["\\[{{]|{SECRET_NUMBER_NAME}"{VALUE_FOLLOWS}[0-9]).*'
)


def has_rules(visibility: Visibility) -> bool:
    return any(
        grant.hidden or grant.only is not None for party in visibility.parties for grant in party
    )


class AccessCheck:
    """`finds` runs a statement and tells whether it gave a row."""

    def __init__(
        self,
        source: str,
        visibility: Visibility,
        catalog: GraphCatalog,
        finds: Callable[[str], Awaitable[bool]],
    ) -> None:
        self._source = source
        self._visibility = visibility
        self._catalog = catalog
        self._finds = finds
        self._found: dict[str, bool] = {}

    async def enforce(self, footprint: Footprint) -> None:
        self._check_names(footprint)
        for place, key in sorted(footprint.read, key=lambda read: (read[1], read[0].pattern)):
            await self._check_property(place, key)
        for place in _ordered(footprint.visited):
            if await self._reaches(place, self._barred(place, self._visibility.sees_table)):
                raise self._denied(
                    "one of its patterns could reach a part of the graph that is hidden here",
                    "Give each node its label and each relationship its type",
                )
        for place in _ordered(footprint.opened):
            barred = self._barred(place, self._visibility.rules_spare)
            if await self._reaches(place, barred) or await self._holds_secret(place):
                raise self._denied(
                    "it could read every property of something that has hidden ones",
                    "Name the properties that you need, or return the node as it is",
                    revealed="" if has_rules(self._visibility) else "those",
                )
        await self._check_values(footprint)

    async def withheld(self, footprint: Footprint, sample: Schema) -> frozenset[str]:
        """What may be missing from whole nodes and relationships.

        Audiences differ by their rules, so there nothing is left to the sample. It only tells
        which labels have secrets, which are the same for all.
        """
        sees = self._visibility.sees_column
        ruled_keys = self._catalog.keys.difference(self._catalog.secret_keys)
        ruled_keys |= {key for key in self._catalog.secret_keys if self._is_revealed(key)}
        withheld: set[str] = set()
        for place in _ordered(footprint.returned):
            for name in self._barred(place, self._visibility.rules_spare) - {NO_LABEL}:
                if await self._reaches(place, {name}):
                    withheld.update(f"{name}.{key}" for key in ruled_keys if not sees(name, key))
            withheld.update(
                f"{table.name}.{column.name}"
                for table in sample.tables
                if table.kind == place.kind and (table.name in place.names or not place.names)
                for column in table.columns
                if column.name not in ruled_keys and not sees(table.name, column.name)
            )
        return frozenset(withheld)

    def _check_names(self, footprint: Footprint) -> None:
        for name in sorted(footprint.names):
            if not self._visibility.sees_table(name):
                raise self._denied(f"{_shown(name)} is not visible here", "Leave it out")
        if not self._hides_something():
            return
        names = self._catalog.labels | self._catalog.relationships
        harmless = NAME_PROCEDURES if all(map(self._visibility.sees_table, names)) else set()
        for procedure in sorted(footprint.procedures - harmless):
            raise self._denied(f"{procedure} could show what is hidden here", "Use MATCH")
        for variable in sorted(footprint.undefined):
            raise QueryError(
                f"The query for {self._source} uses the variable {_shown(variable)}, which it "
                "does not define. Correct it and try again."
            )

    async def _check_property(self, place: GraphPlace, key: str) -> None:
        barred = self._barred(place, lambda name: self._visibility.sees_column(name, key))
        is_secret = all(self._visibility.grants_column(name, key) for name in barred)
        for name in sorted(barred & place.names):
            dotted = f"{_shown(name)}.{_shown(key)}"
            raise self._denied(
                f"{dotted} is not visible here", "Leave it out", dotted if is_secret else ""
            )
        if await self._reaches(place, barred):
            raise self._denied(
                f"{_shown(key)} is hidden on some of what the query could match",
                "Leave it out, or give its node a label wherever it appears",
                revealed="it" if is_secret else "",
            )

    async def _check_values(self, footprint: Footprint) -> None:
        """Refuse to read a setting, or to look inside JSON, where the graph has a secret there.

        Cypher has no subquery that could stand in for a label, so unlike in SQL such a value can
        be masked only once it is in the result, with its key beside it.
        """
        anything = {(place, key) for place in footprint.opened for key in self._catalog.keys}
        for place, key in sorted(footprint.read | anything, key=lambda r: (r[1], r[0].pattern)):
            subject, fixed = f"n.{quote(key)}", dict(place.fixed)
            keys = row_keys(key, sorted(self._catalog.keys))
            tests = [
                _matches(f"n.{quote(name)}", SECRET_SETTING)
                for name in keys
                if name not in fixed or looks_secret(fixed[name])
            ]
            is_inspected = (place, key) in footprint.inspected or place in footprint.opened
            if is_inspected and may_hold_json(key):
                tests.append(_matches(subject, _JSON_SECRET))
            if not tests:
                continue
            narrowed = "".join(f" AND n.{quote(k)} = {_string(v)}" for k, v in sorted(place.fixed))
            secret = f"{narrowed} AND {subject} IS NOT NULL AND ({' OR '.join(tests)})"
            if await self._reaches(place, self._unrevealed(place, key), secret):
                raise self._denied(
                    f"{_shown(key)} holds a secret on some of what the query could match",
                    "Match the others by name, or return the node as it is",
                    revealed=f"{_shown(min(place.names))}.{_shown(key)}" if place.names else "it",
                )

    def _unrevealed(self, place: GraphPlace, key: str) -> set[str]:
        return self._barred(place, lambda name: self._visibility.reveals(name, key))

    def _barred(self, place: GraphPlace, allows: Callable[[str], bool]) -> set[str]:
        candidates = self._catalog.names(place.kind) | place.names
        if place.kind == "label" and not place.names:
            candidates |= {NO_LABEL}
        return {name for name in candidates if not allows(name)}

    async def _reaches(self, place: GraphPlace, names: set[str], also: str = "") -> bool:
        """Whether anything at a place has one of these labels or types, and meets a condition."""
        if place.kind == "relationship" and place.names:
            names = names & place.names
        if not names:
            return False
        if names & place.names and not also:
            return True
        tests = " OR ".join(
            "size(labels(n)) = 0" if name == NO_LABEL else f"n:{quote(name)}"
            for name in sorted(names)
        )
        statement = f"MATCH {place.pattern} WHERE ({tests}){also} RETURN 1 LIMIT 1"
        if statement not in self._found:
            self._found[statement] = await self._finds(statement)
        return self._found[statement]

    async def _holds_secret(self, place: GraphPlace) -> bool:
        for key in self._catalog.secret_keys:

            def sees(name: str, key: str = key) -> bool:
                return self._visibility.sees_column(name, key)

            present = f" AND n.{quote(key)} IS NOT NULL"
            if await self._reaches(place, self._barred(place, sees), present):
                return True
        return False

    def _is_revealed(self, key: str) -> bool:
        return any(name.endswith(f".{key.casefold()}") for name in self._visibility.revealed)

    def _hides_something(self) -> bool:
        return has_rules(self._visibility) or bool(self._catalog.secret_keys)

    def _denied(self, cause: str, remedy: str, revealed: str = "") -> AccessDenied:
        """`revealed` names what is hidden only for looking like a secret."""
        request = f"to add {revealed} to the source's `revealed`" if revealed else "for access"
        return AccessDenied(
            f"I did not run this on {self._source}: {cause}. {remedy}, or ask an admin {request}."
        )


def _matches(subject: str, pattern: str) -> str:
    return f"{subject} =~ {_string(f'(?isu){pattern}')}"


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _ordered(places: Iterable[GraphPlace]) -> list[GraphPlace]:
    return sorted(places, key=lambda place: place.pattern)


def _shown(name: str) -> str:
    return quote(shorten(name, 80))
