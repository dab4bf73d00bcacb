"""What a team has declared about a source: its dbt project, hidden patterns and row rules."""

import asyncio
import re

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.app.settings import Settings
from core.commands.metrics import NO_COMPILER
from core.context.sources import ConfiguredSource
from core.grounding.layers import MatchedProject
from core.grounding.metrics import TIME, has_compiler
from core.sources.source import Source
from core.types.errors import ThreadqueryError
from core.types.text import counted, listed
from core.types.visibility import RowRule, Visibility

_MOST_NAMED = 50


async def check_patterns(configured: ConfiguredSource, settings: Settings) -> Diagnoses:
    entries = (*settings.sources[configured.source.name].hidden, *configured.named_by_rules)
    if idle := await configured.source.unknown_names({name for name in entries if "*" in name}):
        yield Diagnosis(
            "warning", f"These patterns in hidden match nothing now: {', '.join(sorted(idle))}."
        )


async def check_row_rules(configured: ConfiguredSource, settings: Settings) -> Diagnoses:
    source = configured.source
    written = {pair for rule in settings.access.rules for pair in rule.rows_in(source.name).items()}
    faults = []
    for table, condition in sorted(written):
        rule = RowRule(table, "doctor", (condition,), (("asker_email", ""), ("asker_id", "")))
        if fault := await source.row_rule_fault(rule):
            faults.append(fault)
            yield Diagnosis(
                "failed",
                f"The row rule “{condition}” closes {table} wherever it holds, because {fault}",
            )
    if written and (alike := await _unruled_lookalikes(source, written)):
        yield Diagnosis(
            "note",
            "These have no row rule, but have the columns that one tests, so they may hold "
            "the same "
            f"rows: {listed(alike, _MOST_NAMED)}. Limit or hide those that do.",
        )
    if written and not faults:
        yield Diagnosis("ok", f"The database takes its {counted(len(written), 'row rule')}.")


async def _unruled_lookalikes(source: Source, written: set[tuple[str, str]]) -> list[str]:
    tables = (await source.schema(Visibility())).tables
    columns = {t.name.casefold(): {c.name.casefold() for c in t.columns} for t in tables}
    tested = [
        set(re.findall(r"\w+", text.casefold())) & columns.get(t, set()) for t, text in written
    ]
    unruled = columns.keys() - dict(written)
    return sorted(
        name for name in unruled if any(each and each <= columns[name] for each in tested)
    )


async def check_dbt(configured: ConfiguredSource, settings: Settings) -> Diagnoses:
    layers = configured.grounder.layers
    if layers.folder is None:
        return
    dbt = await configured.grounder.dbt()
    if layers.problem:
        yield Diagnosis("failed", layers.problem)
        return
    relations = dbt.project.relations
    missing = [str(each.name) for each in relations if each.name not in dbt.tables]
    text = f"dbt describes {counted(len(relations), 'relation')}"
    if missing:
        yield Diagnosis(
            "note" if dbt.tables else "warning",
            f"{text}. These match no table, or one that is hidden or outside schemas: "
            f"{listed(missing, _MOST_NAMED)}.",
        )
    else:
        yield Diagnosis("ok", f"{text}, and each matches a table.")
    if layers.has_metrics and not has_compiler():
        yield Diagnosis("warning", f"dbt has governed metrics. {NO_COMPILER}")
    elif layers.has_metrics:
        async for finding in _metrics(configured.source, dbt):
            yield finding


async def _metrics(source: Source, dbt: MatchedProject) -> Diagnoses:
    """Each is compiled by time and vetted, but not run."""
    usable, failing = {metric.name for metric in dbt.metrics}, 0
    for name in (entry["name"] for entry in dbt.project.semantic_manifest["metrics"]):
        cause = "" if name in usable else "One of its tables matches none of this source."
        try:
            if not cause:
                query = await asyncio.to_thread(lambda n: dbt.compiler.compile([n], [TIME]), name)
                await source.vet(query, Visibility())
        except ThreadqueryError as error:
            cause = str(error)
        if cause:
            failing += 1
            yield Diagnosis("warning", f"The metric {name} cannot be asked for over time. {cause}")
    if passed := len(dbt.project.semantic_manifest["metrics"]) - failing:
        yield Diagnosis("ok", f"MetricFlow compiles {counted(passed, 'governed metric')}.")
