"""A sum, average or count over rows that a join has repeated."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.sql.case import Case, joined_rows
from core.analysis.checks.sql.mending.unjoining import unjoin
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.joins import components, fixed_by, unique_keys
from core.analysis.checks.sql.reading.nodes import columns_in, counts_rows, function_name
from core.analysis.checks.sql.reading.variants import plain
from core.cells import to_text

# A plural, but not one that qualifies another, as in "sales reps".
_COUNTED_THING = re.compile(
    r"\b(?:how many|number of|count (?:of|the|all)) (?:different |distinct |unique )?(\w+s)\b"
    r"(?! (?!does\b|across\b|this\b)\w{3,}s\b)"
)
# A join that repeats rows mostly shows it at once, and is the dearest kind to read in full.
_SAMPLE_ROWS = 2_000


async def fan_outs(case: Case, block: Block) -> AsyncIterator[Finding]:
    seen: list[list[Relation]] = []
    for call in block.aggregates:
        name = function_name(call)
        if name not in ("sum", "avg", "total", "count") or call.find(exp.Distinct):
            continue
        home, argument = _where_rows_are_joined(block, call)
        if len(home.relations) < 2 or len(components(home)) > 1:
            continue
        if name == "count":
            finding = await _inflated_count(case, home, call, argument)
        elif (measured := _relations(home, argument)) and measured not in seen:
            seen.append(measured)
            finding = await _inflated_sum(case, home, call, measured)
        else:
            continue
        if finding:
            yield finding


def _where_rows_are_joined(block: Block, call: exp.Expr) -> tuple[Block, exp.Expr]:
    """The block itself, or the subquery whose rows it merely adds up."""
    inner = block.relations[0].inner if len(block.relations) == 1 else None
    if (
        inner is None
        or block.groups
        or block.select.args.get("where")
        or not inner.passes_every_row
    ):
        return block, call
    outputs = inner.outputs or {}
    passed = [outputs.get(block.key(column.this)) for column in columns_in(call)]
    return inner, exp.Tuple(expressions=[item.copy() for item in passed if item])


def _relations(block: Block, argument: exp.Expr) -> list[Relation]:
    """Whose values are added up. The condition of a CASE only picks among them."""
    tests = {id(c) for test in argument.find_all(exp.If) for c in columns_in(test.this)}
    fields = [block.field(column) for column in columns_in(argument) if id(column) not in tests]
    return [r for r in block.relations if any(field and field.relation is r for field in fields)]


async def _inflated_sum(
    case: Case, block: Block, call: exp.Expr, measured: list[Relation]
) -> Finding | None:
    times = await _repeats(case, block, measured)
    if not times:
        return None
    mend = unjoin(case, block, measured)
    return Finding("fan-out", _explain(case, call, measured[0], times), mend)


async def _inflated_count(
    case: Case, block: Block, call: exp.Expr, argument: exp.Expr
) -> Finding | None:
    own = _relations(block, argument)
    grouped = fixed_by(block, (), block.groups) if block.groups else set()
    asked = _asked_for(case, block, call)
    if asked and asked not in grouped and (counts_rows(call) or own == [asked]):
        times = await _repeats(case, block, [asked])
        if not times:
            return None
        mend = _count_once(case, block, call, asked)
        return Finding("fan-out", _explain(case, call, asked, times), mend)
    # Counting the joined rows is sound as long as they are the rows of some one table.
    reach = {r: fixed_by(block, [r], block.groups) for r in block.relations}
    finest = [r for r in block.relations if not any(reach[r] < other for other in reach.values())]
    field = block.field(columns_in(argument)[0]) if own else None
    counts_ids = field and (field.name,) in unique_keys(block, field.relation)
    if counts_ids and not block.groups and not case.question:
        finest = own
    for relation in sorted(finest, key=lambda relation: relation in own):
        times = await _repeats(case, block, [relation])
        if not times:
            return None
    mend = unjoin(case, block, own) if own else None
    return Finding("fan-out", _explain(case, call, relation, times), mend)


def _asked_for(case: Case, block: Block, call: exp.Expr) -> Relation | None:
    """The table in "how many customers", if this is the count that answers it."""
    things = _COUNTED_THING.findall(case.question)
    alone = all(other == call for other in block.aggregates)
    if len(things) != 1 or not alone or block.select is not case.statement.tree:
        return None
    if not any(call == item.unalias() for item in block.select.expressions):
        return None
    named = [r for r in block.relations if r.table and plain(r.table.bare_name) == plain(things[0])]
    return named[0] if len(named) == 1 else None


def _count_once(case: Case, block: Block, call: exp.Expr, relation: Relation) -> Mend | None:
    key = _identity(block, relation)
    if len(key) != 1 or not all(block.field(c) == key[0] for c in columns_in(call)):
        return None
    draft = case.draft()
    for same in block.aggregates:
        draft[same].set("expressions", [exp.Distinct(expressions=[block.write(key[0])])])
    return draft.mend(f"Counted each {relation} once, since the join repeats them.")


def _explain(case: Case, call: exp.Expr, relation: Relation, times: int) -> str:
    return (
        f"The joins repeat rows of {relation}, some at least {times:,} times, "
        f"and {case.sql(call)} takes in every repeat."
    )


def _identity(block: Block, relation: Relation) -> list[Field]:
    keys = unique_keys(block, relation)
    if not keys and relation.table and relation.table.kind == "table":
        keys = [("rowid",)] if "rowid" in block.rules.row_ids else []
    return [Field(relation, name) for name in keys[0]] if keys else []


async def _repeats(case: Case, block: Block, relations: list[Relation]) -> int:
    """How often one row is repeated within a group. 0 if none is, or if that cannot be told."""
    if fixed_by(block, relations, block.groups) >= set(block.relations):
        return 0
    identities = [_identity(block, relation) for relation in relations]
    if not all(identities):
        return 0
    key = [block.write(field) for identity in identities for field in identity]
    terms = [*key, *(term.copy() for term in block.groups)]
    names = [f"term_{number}" for number in range(len(terms))]
    rows = joined_rows(block).select(*map(exp.alias_, terms, names))
    rows = rows.where(exp.Not(this=key[0].is_(exp.Null())))
    for source in (rows.limit(_SAMPLE_ROWS), rows):
        counts = exp.select("COUNT(*) AS n").from_(source.subquery("joined")).group_by(*names)
        query = exp.select("MAX(n)", "SUM(n)").from_(counts.subquery("counts"))
        found = await case.rows(query, block)
        if not found or found[0][0] is None:
            break
        most, total = (int(to_text(cell)) for cell in found[0])
        if most > 1 or total < _SAMPLE_ROWS:
            return most if most > 1 else 0
    return 0
