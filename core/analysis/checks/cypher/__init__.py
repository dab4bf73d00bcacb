"""Checks of a Cypher query, before and after it runs. They never raise, whatever the text."""

from contextlib import suppress

from core.analysis.checks.cypher.absences import counted_absences, futile_null_tests
from core.analysis.checks.cypher.aggregation import misplaced_aggregates
from core.analysis.checks.cypher.bare_ids import bare_ids
from core.analysis.checks.cypher.bare_names import bare_labels, bare_properties
from core.analysis.checks.cypher.counts import inflated_counts
from core.analysis.checks.cypher.days import days_cut_off
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.habits import sql_habits
from core.analysis.checks.cypher.hops import impossible_hops
from core.analysis.checks.cypher.joins import missing_joins, wrong_joins
from core.analysis.checks.cypher.labels import unknown_labels
from core.analysis.checks.cypher.mistyped import mistyped_values, quoted_fields
from core.analysis.checks.cypher.namesakes import merged_names
from core.analysis.checks.cypher.nulls import null_comparisons
from core.analysis.checks.cypher.outdated import outdated_forms
from core.analysis.checks.cypher.properties import undefined_variables, unknown_properties
from core.analysis.checks.cypher.ranking import misleading_cuts
from core.analysis.checks.cypher.reader import read_outline
from core.analysis.checks.cypher.sums import inflated_sums
from core.analysis.checks.cypher.text import Text
from core.analysis.checks.cypher.values import unknown_values
from core.analysis.checks.inspection import Finding, Inspection
from core.errors import ThreadqueryError
from core.sources.result import Result

__all__ = ["check_meaning", "check_names"]

# Text that does not parse is the guard's to report.
_UNREADABLE = (ThreadqueryError, RecursionError)
# The first mend is applied, so each of these comes before those that rely on what it mends.
_NAME_CHECKS = (
    unknown_labels,
    bare_labels,
    impossible_hops,
    unknown_properties,
    undefined_variables,
    bare_properties,
    outdated_forms,
    misplaced_aggregates,
)
_CONDITION_CHECKS = (
    null_comparisons,
    futile_null_tests,
    mistyped_values,
    quoted_fields,
    unknown_values,
)


async def check_names(query: str, inspection: Inspection) -> list[Finding]:
    """Names and patterns that the graph does not have."""
    findings: list[Finding] = []
    with suppress(*_UNREADABLE):
        text = Text(query)
        findings += sql_habits(text)
        graph = Graph(read_outline(text), inspection)
        for check in _NAME_CHECKS:
            findings += await check(graph)
    return _once_each(findings)


async def check_meaning(query: str, result: Result, inspection: Inspection) -> list[Finding]:
    """Ways in which a query that ran misleads."""
    findings: list[Finding] = []
    with suppress(*_UNREADABLE):
        graph = Graph(read_outline(Text(query)), inspection)
        for check in _CONDITION_CHECKS:
            findings += await check(graph)
        findings += await days_cut_off(graph, result)
        joins = await wrong_joins(graph) + await missing_joins(graph)
        findings += joins
        # Totals and ranks of rows that were wrongly joined have nothing more to tell.
        if result.rows and not joins:
            findings += await merged_names(graph, result)
            findings += await counted_absences(graph, result)
            findings += await inflated_counts(graph, result)
            findings += await inflated_sums(graph)
            findings += bare_ids(graph)
            findings += await misleading_cuts(graph, result)
    return _once_each(findings)


def _once_each(findings: list[Finding]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.message, finding)
    return list(first.values())
