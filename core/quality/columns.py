"""Checks on columns and properties: missing values, mixed types and broken references."""

from collections.abc import Sequence

from core.quality.assessment import EXAMPLES, Defect, clean
from core.quality.examination import Examination, RecordQueries, TableRecords, Unchecked, shown
from core.quality.spellings import caption, is_optional, is_usually_there
from core.sources.quoting import quoted, table_name
from core.types.schema import Column, Dialect, Link

_COLUMNS_AT_ONCE = 25
# The other engines hold a column to its type.
_TYPE_OF: dict[Dialect, str] = {"sqlite": "typeof({})", "cypher": "valueType({})"}
_FAMILIES: dict[Dialect, dict[str, tuple[str, ...]]] = {
    "sqlite": {"number": ("integer", "real"), "text": ("text",), "binary": ("blob",)},
    "cypher": {
        "number": ("INTEGER", "FLOAT"),
        "text": ("STRING",),
        "boolean": ("BOOLEAN",),
        "list": ("LIST",),
        "date or time": ("DATE", "LOCAL", "ZONED"),
    },
}
_DECLARED_NUMBERS = ("int", "real", "floa", "doub", "num", "dec")


async def check_columns(examination: Examination, records: RecordQueries) -> None:
    columns = records.table.columns
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        with examination.checking(f"the values of {records.table.name}"):
            await _check_some(examination, records, columns[start : start + _COLUMNS_AT_ONCE])


async def _check_some(
    examination: Examination, records: RecordQueries, columns: Sequence[Column]
) -> None:
    values = records.values([column.name for column in columns])
    counts = ["count(*)", *(f"count({value})" for value in values)]
    type_of = _TYPE_OF.get(records.dialect)
    if type_of:
        counts += [f"count(DISTINCT {type_of.format(value)})" for value in values]
    size, *found = await examination.numbers(records.select(counts))
    for place, column in enumerate(columns):
        filled = found[place]
        await _check_missing(examination, records, column.name, size - filled, size)
        # Null has a type of its own.
        if type_of and found[len(columns) + place] - (filled < size) > 1:
            await _check_types(examination, records, column, filled)
        elif type_of:
            examination.findings.append(clean("mixed-types"))


async def _check_missing(
    examination: Examination, records: RecordQueries, column: str, missing: int, size: int
) -> None:
    kind = "missing-properties" if records.dialect == "cypher" else "null-rates"
    name = records.table.name
    # The top of a hierarchy has no parent.
    is_parent = any(
        link.start == link.end == name and column in link.start_columns
        for link in examination.schema.links
    )
    if not missing:
        examination.findings.append(clean(kind))
    elif is_usually_there(missing, size) and not (is_optional(column) or is_parent):
        condition = f"{records.value(column)} IS NULL"
        examples = await examples_of(examination, records, condition)
        query = records.listing(condition)
        examination.findings.append(
            Defect(kind, f"{name}.{column}", missing, size, examples, query)
        )


async def _check_types(
    examination: Examination, records: RecordQueries, column: Column, filled: int
) -> None:
    value = records.value(column.name)
    type_of = _TYPE_OF[records.dialect].format(value)
    test = "STARTS WITH" if records.dialect == "cypher" else "="
    tests = {
        family: " OR ".join(f"{type_of} {test} '{name}'" for name in names)
        for family, names in _FAMILIES[records.dialect].items()
    }
    counts = [f"count(CASE WHEN {condition} THEN 1 END)" for condition in tests.values()]
    found = dict(zip(tests, await examination.numbers(records.select(counts)), strict=True))
    usual = max(found, key=found.__getitem__)
    is_declared = records.dialect == "sqlite" and any(
        word in column.type.lower() for word in _DECLARED_NUMBERS
    )
    if is_declared and found["number"]:
        usual = "number"
    if not 0 < found[usual] < filled:
        examination.findings.append(clean("mixed-types"))
        return
    condition = f"{value} IS NOT NULL AND NOT ({tests[usual]})"
    odd = await examination.query(f"{records.select([value], condition)} LIMIT {EXAMPLES}")
    examples = tuple(f'"{shown(row)}" where {usual} is usual' for row in odd.rows)
    where, query = f"{records.table.name}.{column.name}", records.listing(condition)
    examination.findings.append(
        Defect("mixed-types", where, filled - found[usual], filled, examples, query)
    )


async def examples_of(
    examination: Examination, records: RecordQueries, condition: str
) -> tuple[str, ...]:
    values = records.values(caption(records.table)) or ["labels(n)"]
    result = await examination.query(f"{records.select(values, condition)} LIMIT {EXAMPLES}")
    return tuple(map(shown, result.rows))


async def check_references(examination: Examination, rows: TableRecords) -> None:
    for link in examination.schema.links:
        if link.start == rows.table.name and link.end in examination.schema.by_name:
            with examination.checking(_described(link)):
                examination.findings.append(await _broken(examination, rows, link))
                if link.start == link.end:
                    examination.findings.append(await _self_references(examination, rows, link))


def _described(link: Link) -> str:
    start, end = ", ".join(link.start_columns), ", ".join(link.end_columns)
    return f"{link.start}.{start} → {link.end}.{end}" + (" (inferred)" if link.inferred else "")


def _matching(rows: TableRecords, link: Link, alias: str) -> str:
    return " AND ".join(
        f"{alias}.{quoted(end, rows.dialect)} = {rows.value(start)}"
        for start, end in zip(link.start_columns, link.end_columns, strict=True)
    )


async def _broken(examination: Examination, rows: TableRecords, link: Link) -> Defect:
    target = table_name(examination.schema.by_name[link.end], rows.dialect)
    there = rows.all_there(link.start_columns)
    # A join, since SQLite would run NOT EXISTS as one scan for each row where there is no index.
    unmatched = (
        f"LEFT JOIN {target} AS target ON {_matching(rows, link, 'target')} "
        f"WHERE {there} AND target.{quoted(link.end_columns[0], rows.dialect)} IS NULL"
    )
    [count] = await examination.numbers(f"SELECT COUNT(*) FROM {rows.examined(there)} {unmatched}")
    if not count:
        return clean("broken-references")
    [of] = await examination.numbers(rows.select(["COUNT(*)"], there))
    if link.inferred and not is_usually_there(count, of):
        raise Unchecked("half or more of the values match nothing, so it may be no join at all")
    values = ", ".join(rows.values(link.start_columns))
    some = await examination.query(
        f"SELECT DISTINCT {values} FROM {rows.examined(there)} {unmatched} "
        f"ORDER BY {values} LIMIT {EXAMPLES}"
    )
    examples, query = tuple(map(shown, some.rows)), f"{rows.listing()} {unmatched}"
    return Defect("broken-references", _described(link), count, max(of, count), examples, query)


async def _self_references(examination: Examination, rows: TableRecords, link: Link) -> Defect:
    condition = _matching(rows, link, "n")
    [count] = await examination.numbers(rows.select(["COUNT(*)"], condition))
    examples = await examples_of(examination, rows, condition) if count else ()
    query = rows.listing(condition)
    return Defect("self-loops", _described(link), count, rows.size, examples, query)
