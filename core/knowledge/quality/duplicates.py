"""Records that occur twice: by a key that nothing enforces, or under much the same name."""

import asyncio
from collections.abc import Sequence

from core.analysis.literals import literal
from core.knowledge.quality.assessment import Defect
from core.knowledge.quality.conventions import (
    emails,
    name_columns,
    natural_keys,
    own_ids,
    repeats_by_nature,
)
from core.knowledge.quality.examination import Examination, Unchecked, number, shown
from core.knowledge.quality.listing import naming
from core.knowledge.quality.records import Records
from core.knowledge.quality.scoring import EXAMPLES, clean
from core.knowledge.quality.spellings import alike
from core.knowledge.snapshot import Node
from core.text import shorten

_MOST_PAGES = 50

_Name = tuple[str, ...]


async def check_keys(examination: Examination, records: Records) -> None:
    table, links = records.table, examination.schema.links
    kind = "likely-duplicates" if records.dialect == "cypher" else "duplicate-keys"
    enforced = [set(key) for key in (table.primary_key, *table.unique_keys) if key]
    if enforced:
        examination.findings.append(clean(kind))
    # What is referred to must be unique. The others only look like keys.
    targets = [link.end_columns for link in links if link.end == table.name and link.end_columns]
    ids = [] if table.primary_key else own_ids(table)
    kinds = dict.fromkeys([*targets, *((name,) for name in ids + natural_keys(table))], kind)
    kinds |= {(name,): "likely-duplicates" for name in emails(table) if (name,) not in kinds}
    for key, key_kind in kinds.items():
        if not any(unique <= set(key) for unique in enforced):
            with examination.checking(f"the key {table.name}.{', '.join(key)}"):
                found = await _repeats(examination, records, key, key_kind)
                is_key = key in targets or list(key) == ids
                if is_key or not repeats_by_nature(found.count, found.of):
                    examination.findings.append(found)
    if table.kind == "table" and not (enforced or targets or ids):
        with examination.checking(f"repeated rows of {table.name}"):
            columns = [column.name for column in table.columns]
            found = await _repeats(examination, records, columns, kind, whole_rows=True)
            if found.count:
                await examination.require_whole(records.listing())
            examination.findings.append(found)


async def _repeats(
    examination: Examination,
    records: Records,
    key: Sequence[str],
    kind: str,
    *,
    whole_rows: bool = False,
) -> Defect:
    condition = "" if whole_rows else records.all_there(key)
    [count] = await examination.numbers(records.surplus(key, condition))
    if not count:
        return clean(kind)
    some = await examination.query(f"{records.repeats(key, condition)} LIMIT {EXAMPLES}")
    examples = tuple(f"{shorten(shown(row[:-1]), 120)} ({row[-1]} times)" for row in some.rows)
    where = records.table.name + (" (whole rows)" if whole_rows else f".{', '.join(key)}")
    query = records.repeats(key, condition, whole=True)
    return Defect(kind, where, count, records.size, examples, query)


async def check_names(examination: Examination, records: Records) -> None:
    if not (columns := name_columns(records.table)):
        return
    with examination.checking(f"likely duplicates in {records.table.name}"):
        tally = await _tally(examination, records, columns)
        named = sum(tally.values())
        if named and not repeats_by_nature(named - len(tally), named):
            found = await asyncio.to_thread(_likely_duplicates, records, columns, tally)
            examination.findings.append(found)


async def _tally(
    examination: Examination, records: Records, columns: list[str]
) -> dict[_Name, int]:
    tally: dict[_Name, int] = {}
    start = 0
    for _ in range(_MOST_PAGES):
        page = await examination.query(records.tally(columns, start))
        for *name, times in page.rows:
            if all(isinstance(part, str) and part.strip() for part in name):
                tally[tuple(map(str, name))] = number(times)
        if not page.truncated:
            return tally
        start += len(page.rows)
    raise Unchecked("the limit on rows is too low to read its names. Lower sample_rows")


def _likely_duplicates(records: Records, columns: list[str], tally: dict[_Name, int]) -> Defect:
    names = sorted(tally)
    # Turned round, a title is another title, but a name is the same name.
    found = alike([Node(" ".join(n)) for n in names], ordered=columns[0].casefold() == "title")
    groups = [[names[at] for at in group] for group in found]
    grouped = {name for group in groups for name in group}
    groups += [[name] for name in names if tally[name] > 1 and name not in grouped]

    def condition(name: _Name) -> str:
        parts = zip(records.values(columns), name, strict=True)
        return " AND ".join(f"{value} = {literal(part, records.dialect)}" for value, part in parts)

    def example(name: _Name) -> str:
        return " ".join(name) + (f" ({tally[name]} times)" if tally[name] > 1 else "")

    return Defect(
        "likely-duplicates",
        f"{records.table.name}.{', '.join(columns)}",
        sum(tally[name] for group in groups for name in group) - len(groups),
        sum(tally.values()),
        tuple(shorten(" / ".join(map(example, group)), 160) for group in groups[:EXAMPLES]),
        naming(
            [" OR ".join(map(condition, group)) for group in groups],
            lambda some: records.listing(" OR ".join(some)),
            records.dialect,
        ),
    )
