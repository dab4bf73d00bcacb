"""Runs the checks over each block of a query."""

from collections.abc import AsyncIterator, Callable, Sequence

from sqlglot.errors import SqlglotError

from core.analysis.checks.inspection import Finding, Inspection
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.meaning.asked_period import misread_periods
from core.analysis.checks.sql.meaning.bare_id import bare_ids
from core.analysis.checks.sql.meaning.date_parts import (
    periods_as_instants,
    unpadded_date_parts,
    years_as_dates,
)
from core.analysis.checks.sql.meaning.day_cut_off import days_cut_off
from core.analysis.checks.sql.meaning.distant_fan_out import distant_fan_outs
from core.analysis.checks.sql.meaning.fan_out import fan_outs
from core.analysis.checks.sql.meaning.guessed_id import guessed_ids
from core.analysis.checks.sql.meaning.hidden_tie import hidden_ties
from core.analysis.checks.sql.meaning.merged_names import merged_names
from core.analysis.checks.sql.meaning.missing_groups import missing_groups
from core.analysis.checks.sql.meaning.missing_join import missing_joins, uncorrelated_tests
from core.analysis.checks.sql.meaning.never_null import never_null
from core.analysis.checks.sql.meaning.null_logic import null_logic
from core.analysis.checks.sql.meaning.picked_rows import extreme_ties, numbered_ties
from core.analysis.checks.sql.meaning.quoted_names import names_taken_for_text
from core.analysis.checks.sql.meaning.unasked_dates import unasked_dates
from core.analysis.checks.sql.meaning.ungrouped import ungrouped_columns
from core.analysis.checks.sql.meaning.unknown_value import rejected_values, unknown_values
from core.analysis.checks.sql.meaning.wrong_join import wrong_joins
from core.analysis.checks.sql.names.columns import unknown_columns
from core.analysis.checks.sql.names.functions import foreign_functions
from core.analysis.checks.sql.names.tables import unknown_tables
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.statement import statement_of
from core.errors import ThreadqueryError
from core.sources.result import Result

Check = Callable[[Case, Block], AsyncIterator[Finding]]

_NAMES: list[Check] = [
    unknown_tables,
    unknown_columns,
    foreign_functions,
    rejected_values,
    periods_as_instants,
]
_ROWS: list[Check] = [
    names_taken_for_text,
    wrong_joins,
    missing_joins,
    uncorrelated_tests,
    null_logic,
    never_null,
    unknown_values,
    guessed_ids,
    unpadded_date_parts,
    years_as_dates,
    periods_as_instants,
    days_cut_off,
    unasked_dates,
    misread_periods,
]
_SUMMARIES: list[Check] = [
    missing_groups,
    ungrouped_columns,
    fan_outs,
    distant_fan_outs,
    merged_names,
    bare_ids,
    hidden_ties,
    numbered_ties,
    extreme_ties,
]
_BROKEN_JOINS = ("wrong-join", "missing-join")
_MAX_FINDINGS = 8


async def check_names(query: str, inspection: Inspection) -> list[Finding]:
    """Why the database would reject a query: unknown tables, columns, aliases and functions."""
    case = _open(query, inspection, None)
    findings = await _run(case, _NAMES) if case else []
    if not (case and findings):
        return []
    # The database has the last word, so that no quirk of a dialect gets a valid query flagged.
    accepted = await inspection.probe(f"SELECT 1 FROM ({case.statement.text}) AS checked LIMIT 0")
    return [] if accepted or inspection.unfinished else findings


async def check_meaning(query: str, result: Result, inspection: Inspection) -> list[Finding]:
    """Why the result of a query may mislead. Causes come before what they could cause."""
    case = _open(query, inspection, result)
    if case is None:
        return []
    findings = await _run(case, _ROWS)
    # Repeats and ties among rows that were paired by chance say nothing more.
    if any(finding.kind in _BROKEN_JOINS for finding in findings):
        return findings
    return findings + await _run(case, _SUMMARIES)


def _open(query: str, inspection: Inspection, result: Result | None) -> Case | None:
    try:
        return Case(statement_of(query, inspection.schema), inspection, result)
    except (ThreadqueryError, SqlglotError, RecursionError):
        return None


async def _run(case: Case, checks: Sequence[Check]) -> list[Finding]:
    findings: dict[str, Finding] = {}
    for check, block in ((check, block) for check in checks for block in case.statement.blocks):
        try:
            async for finding in check(case, block):
                known = findings.get(finding.message)
                if known is None or known.mend is None:
                    findings[finding.message] = finding
                if len(findings) >= _MAX_FINDINGS:
                    return list(findings.values())
        except (SqlglotError, RecursionError):
            case.inspection.unfinished = True
    return list(findings.values())
