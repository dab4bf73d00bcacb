"""A picture with an answer: by the shape of its rows, or because one was asked for."""

import re
from dataclasses import dataclass

from core.reports.charts.choice import chart_for
from core.reports.charts.networks import network_for
from core.reports.charts.pie import pie_for
from core.types.reply import Chart, Network, Table
from core.types.schema import Language
from memory.records import Picture

_NOUN = r"(?:(?P<kind>bar|column|line|pie|network)[ -]?)?(?P<noun>chart|graph|plot|diagram|network)"
_IT = r"(?:it|that|this|these|those|them)"
_POLITE = r"(?:(?:please|now|and|can you|could you) )*"
_OF_LAST_ANSWER = re.compile(
    rf"{_POLITE}(?:(?:(?:show|make|draw|plot)(?: me)?(?: {_IT})? )?(?:as |in )?(?:an? )?{_NOUN}"
    rf"(?: of {_IT})?|(?:chart|plot|draw|graph|visuali[sz]e) {_IT})(?:,? please)?\W*",
    re.IGNORECASE,
)
_AT_END = re.compile(rf",? as an? {_NOUN}(?:,? please)?\W*\Z", re.IGNORECASE)
_AT_START = re.compile(rf"{_POLITE}(?:(?:show|make|draw)(?: me)? )?an? {_NOUN} of (?=\w)", re.I)


@dataclass(frozen=True)
class ChartRequest:
    """A person's request for a picture, as in "… as a line chart"."""

    kind: Picture = "any"
    alone: bool = False
    """The rows have been shown before."""


def split_chart_request(message: str) -> tuple[ChartRequest | None, str]:
    """The request for a chart, and the rest of the message: empty if the last answer is meant."""
    found = (
        _OF_LAST_ANSWER.fullmatch(message) or _AT_END.search(message) or _AT_START.match(message)
    )
    if not found:
        return None, message
    rest = (message[: found.start()] + message[found.end() :]).strip()
    said = (found["kind"] or found["noun"] or "").casefold()
    kinds: dict[str, Picture] = {
        "line": "line",
        "pie": "pie",
        **dict.fromkeys(("bar", "column"), "bar"),
        **dict.fromkeys(("network", "diagram"), "network"),
    }
    return ChartRequest(kinds.get(said, "any"), alone=not rest), rest


def picture_of(
    table: Table, title: str, language: Language, chart_request: ChartRequest | None
) -> Chart | Network | None:
    if chart_request is None:
        return chart_for(table, title)
    if chart_request.kind == "network":
        return network_for(table, title) or chart_for(table, title, asked=True)
    if chart_request.kind == "pie":
        return pie_for(table, title)
    chart = chart_for(
        table, title, asked=True, kind=None if chart_request.kind == "any" else chart_request.kind
    )
    return chart or (network_for(table, title) if language == "cypher" else None)
