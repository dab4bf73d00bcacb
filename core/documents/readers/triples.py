"""A CSV or TSV file of facts: a subject, a relation and an object to a row."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from core.documents.passages import ParsedDocument, Passage, Triple
from core.documents.readers.delimited import delimited_rows, delimiter_of
from core.documents.readers.text import Unreadable, numbered
from core.types.text import bare, one_line, shorten

_SUBJECTS = ("subject", "head", "source", "from")
_OBJECTS = ("object", "tail", "target", "to")
_NAMES = {
    "subject": _SUBJECTS,
    "relation": (
        "relation",
        "predicate",
        "relationship",
        "relationtype",
        "relationshiptype",
        "type",
    ),
    "object": _OBJECTS,
    "subject_type": tuple(f"{name}type" for name in _SUBJECTS),
    "object_type": tuple(f"{name}type" for name in _OBJECTS),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_NEEDED = ("subject", "relation", "object")
_TOP_ROWS, _TOP_BYTES = 30, 20_000
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"
_ROWS = 20
_LONGEST_VALUE = 1_000


def holds_triples(data: bytes) -> bool:
    """Whether its header names a subject, a relation and an object, and at most their types."""
    # Those names are ASCII, which reads the same in each encoding, but for UTF-16's zero bytes.
    top = data[:_TOP_BYTES].lstrip(_BYTE_ORDER_MARKS).replace(b"\0", b"").decode("latin-1")
    with suppress(Unreadable):
        rows = islice(delimited_rows(top, delimiter_of(top)), _TOP_ROWS)
        header = next((cells for _, cells in rows if sum(map(bool, cells)) > 2), [])
        return bool(_places(header))
    return False


def read_triples(text: str) -> ParsedDocument:
    rows = ((line, cells) for line, cells in delimited_rows(text, delimiter_of(text)) if any(cells))
    titles: list[str] = []
    for _, header in rows:
        if places := _places(header):
            break
        titles += filter(None, header)
    else:
        raise Unreadable(" has no header that names a subject, a relation and an object.")
    triples = [(line, _triple(line, cells, places)) for line, cells in rows if cells != header]
    if not triples:
        raise Unreadable(" is empty but for its header. Add a row for each fact.")
    above = f"The text above the table was left out: “{shorten(' '.join(titles), 100)}”."
    return ParsedDocument(tuple(_passages(triples)), (above,) * bool(titles))


def _places(cells: list[str]) -> dict[str, int]:
    """Of each role, if this is such a header."""
    places = {_ROLES.get(bare(cell), ""): place for place, cell in enumerate(cells) if cell}
    is_header = "" not in places and places.keys() >= set(_NEEDED)
    return places if is_header and len(places) == sum(map(bool, cells)) else {}


def _triple(line: int, cells: list[str], places: dict[str, int]) -> Triple:
    values = {role: one_line(cells[place]) for role, place in places.items() if place < len(cells)}
    if sum(map(bool, cells)) > sum(map(bool, values.values())):
        fault = "has a value outside the columns. Quote a value that holds the separator"
    elif missing := [role for role in _NEEDED if not values.get(role)]:
        fault = f"has no {missing[0]}. Fill it in, or remove the row"
    elif max(map(len, values.values())) > _LONGEST_VALUE:
        fault = f"has a value of over {_LONGEST_VALUE:,} characters. Shorten it"
    else:
        return Triple(**values)
    shown = shorten(", ".join(cells), 100)
    raise Unreadable(f", line {line}: the row “{shown}” {fault}. Nothing was read.")


def _passages(rows: list[tuple[int, Triple]]) -> Iterator[Passage]:
    for start in range(0, len(rows), _ROWS):
        lines, triples = zip(*rows[start : start + _ROWS], strict=True)
        yield Passage(
            "\n".join(f"{triple.subject} {triple.relation} {triple.object}" for triple in triples),
            numbered("row", lines[0], lines[-1]),
            triples=triples,
        )
