"""Checks on the joins between tables: references to nothing, and rows that refer to themselves."""

from core.analysis.schema_text import quoted, table_name
from core.knowledge.quality.assessment import Defect
from core.knowledge.quality.columns import examples_of
from core.knowledge.quality.conventions import is_usually_there
from core.knowledge.quality.examination import Examination, Unchecked, shown
from core.knowledge.quality.records import Rows
from core.knowledge.quality.scoring import EXAMPLES, clean
from core.sources.schema import Link


async def check_references(examination: Examination, rows: Rows) -> None:
    for link in examination.schema.links:
        if link.start == rows.table.name and link.end in examination.schema.by_name:
            with examination.checking(_described(link)):
                examination.findings.append(await _broken(examination, rows, link))
                if link.start == link.end:
                    examination.findings.append(await _self_references(examination, rows, link))


def _described(link: Link) -> str:
    start, end = ", ".join(link.start_columns), ", ".join(link.end_columns)
    return f"{link.start}.{start} → {link.end}.{end}" + (" (inferred)" if link.inferred else "")


def _matching(rows: Rows, link: Link, alias: str) -> str:
    return " AND ".join(
        f"{alias}.{quoted(end, rows.dialect)} = {rows.value(start)}"
        for start, end in zip(link.start_columns, link.end_columns, strict=True)
    )


async def _broken(examination: Examination, rows: Rows, link: Link) -> Defect:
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


async def _self_references(examination: Examination, rows: Rows, link: Link) -> Defect:
    condition = _matching(rows, link, "n")
    [count] = await examination.numbers(rows.select(["COUNT(*)"], condition))
    examples = await examples_of(examination, rows, condition) if count else ()
    query = rows.listing(condition)
    return Defect("self-loops", _described(link), count, rows.size, examples, query)
