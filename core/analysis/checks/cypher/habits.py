"""What Cypher says differently from SQL. These work on tokens, since most of it does not parse."""

from collections.abc import Iterator

from core.analysis.checks.cypher.reader import read_outline
from core.analysis.checks.cypher.text import Edit, Text, at
from core.analysis.checks.cypher.walking import aggregates
from core.analysis.checks.inspection import Finding, Mend
from core.errors import ThreadqueryError

_CLAUSES = ("MATCH", "OPTIONAL", "WITH", "RETURN", "UNWIND", "CALL", "UNION", "WHERE", "HAVING")
_ENDS = (*_CLAUSES, "ORDER", "SKIP", "LIMIT", ";", "}")
_FIELDS = ("YEAR", "QUARTER", "MONTH", "DAY")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def sql_habits(text: Text) -> list[Finding]:
    return [finding for index in range(len(text.tokens)) for finding in _habits_at(text, index)]


def _habits_at(text: Text, index: int) -> Iterator[Finding]:
    word, following = text.key(index), text.key(index + 1)
    if text.key(index - 1) in (".", ":"):
        return
    if (word, following) == ("GROUP", "BY"):
        message = "Cypher has no GROUP BY: WITH and RETURN group by what they do not aggregate."
        yield Finding("unknown-name", message, _ungrouped(text, index))
    elif word == "BETWEEN" and (subject := _property_before(text, index)):
        message = "Cypher has no BETWEEN. Use >= and <=."
        yield Finding("unknown-name", message, _as_range(text, subject, index))
    elif word in _FIELDS and following == "(" and (inner := _property_before(text, index + 5)):
        if text.key(index + 5) == ")":
            field = f"{text.of(inner)}.{word.lower()}"
            edit = Edit(range(index, index + 6), field)
            mend = text.mend(f"Wrote {text.of(edit.tokens)} as {field}.", edit)
            yield Finding("unknown-name", f"Cypher has no {word.lower()}(). Use {field}.", mend)
    elif word == "!=":
        # Only the embedded graph accepts it.
        mend = text.mend("Wrote != as <>.", Edit(at(index), "<>"))
        yield Finding("unknown-name", "Cypher has no !=. Use <>.", mend)


def _property_before(text: Text, index: int) -> range:
    name, dot, key = (text.token(index - back) for back in (3, 2, 1))
    whole = name.is_name and dot.key == "." and key.is_name and text.key(index - 4) != "."
    return range(index - 3, index) if whole and index >= 3 else range(0)


def _end(text: Text, start: int, stops: tuple[str, ...]) -> int:
    """The first of these words that stands outside brackets, or else the end."""
    depth = 0
    for index in range(start, len(text.tokens) - 1):
        key = text.key(index)
        if not depth and key in stops and text.key(index - 1) != ".":
            return index
        depth += _DEPTHS.get(key, 0)
    return len(text.tokens) - 1


def _as_range(text: Text, subject: range, index: int) -> Mend | None:
    middle = _end(text, index + 1, ("AND", "OR", *_ENDS))
    if text.key(middle) != "AND" or text.key(subject.start - 1) not in ("WHERE", "AND", "OR", "("):
        return None
    edits = Edit(at(index), ">="), Edit(at(middle), f"AND {text.of(subject)} <=")
    return text.mend("Wrote BETWEEN as >= and <=.", *edits)


def _ungrouped(text: Text, index: int) -> Mend | None:
    """Drop the clause, if it names just what the RETURN or WITH before it groups by anyway."""
    end = _end(text, index + 2, _ENDS)
    grouped, start = [], index + 2
    while start < end:
        stop = min(_end(text, start, (",",)), end)
        grouped.append(_spelling(text, range(start, stop)))
        start = stop + 1
    having = [Edit(at(end), "WHERE")] if text.key(end) == "HAVING" else []
    mend = text.mend(
        "Dropped GROUP BY, which Cypher implies.", Edit(range(index, end), ""), *having
    )
    try:
        outline = read_outline(Text(mend.query))
    except ThreadqueryError:
        return None
    stages = [s for s in outline.stages if outline.span(s.projection).start < index]
    # With none before it, it belongs to the RETURN that now stands in its place.
    stages = stages or [s for s in outline.stages if outline.span(s.projection).start == index]
    if not stages:
        return None
    stage = max(stages, key=lambda one: outline.span(one.projection).start)
    spellings = [
        {_spelling(outline.text, outline.span(item.expression)), (item.name or "",)}
        for item in stage.keys
    ]
    repeats_keys = all(one.intersection(grouped) for one in spellings) and all(
        any(key in one for one in spellings) for key in grouped
    )
    return mend if repeats_keys and aggregates(stage.projection.items) else None


def _spelling(text: Text, tokens: range) -> tuple[str, ...]:
    return tuple(text.tokens[index].value for index in tokens)
