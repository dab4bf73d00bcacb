"""Checks on each column or property by itself: values that are missing, or of another type."""

from collections.abc import Sequence

from core.knowledge.quality.assessment import Defect
from core.knowledge.quality.conventions import caption, is_optional, is_usually_there
from core.knowledge.quality.examination import Examination, shown
from core.knowledge.quality.records import Records
from core.knowledge.quality.scoring import EXAMPLES, clean
from core.sources.schema import Column, Dialect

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


async def check_columns(examination: Examination, records: Records) -> None:
    columns = records.table.columns
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        with examination.checking(f"the values of {records.table.name}"):
            await _check_some(examination, records, columns[start : start + _COLUMNS_AT_ONCE])


async def _check_some(
    examination: Examination, records: Records, columns: Sequence[Column]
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
    examination: Examination, records: Records, column: str, missing: int, size: int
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
    examination: Examination, records: Records, column: Column, filled: int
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
    examination: Examination, records: Records, condition: str
) -> tuple[str, ...]:
    values = records.values(caption(records.table)) or ["labels(n)"]
    result = await examination.query(f"{records.select(values, condition)} LIMIT {EXAMPLES}")
    return tuple(map(shown, result.rows))
