"""All that a team has written about a source: dbt's notes, then the context file, then chat."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from core.grounding.context_file import ColumnNotes, Definition, SourceContext, TableNotes
from core.grounding.dbt import (
    MANIFEST,
    SEMANTIC_MANIFEST,
    DbtProject,
    RelationName,
    dbt_context,
    match_tables,
    read_project,
)
from core.grounding.metrics import Metric, MetricReader, node_name
from core.types.errors import SettingsError
from core.types.schema import Dialect, Schema, TableSchema
from core.types.words import stems
from memory.records import TaughtNote
from memory.repositories import TaughtNotes
from memory.store import Store, StoreUnavailable

if TYPE_CHECKING:
    from core.grounding.metric_compiler import MetricCompiler

log = logging.getLogger(__name__)

_NO_PROJECT = DbtProject((), {})


@dataclass(frozen=True, eq=False)
class MatchedProject:
    """A dbt project, laid over the tables of a source."""

    project: DbtProject
    dialect: Dialect
    tables: Mapping[RelationName, TableSchema] = field(default_factory=dict)
    context: SourceContext = field(default_factory=SourceContext)
    metrics: tuple[Metric, ...] = ()

    @cached_property
    def compiler(self) -> "MetricCompiler":
        """Blocking, and needs the extra `metrics`."""
        from core.grounding.metric_compiler import MetricCompiler

        return MetricCompiler(self.project.semantic_manifest, self.tables, self.dialect)


@dataclass(frozen=True, eq=False)
class MergedContext:
    """The layers as one. The same object comes back until one of them changes."""

    context: SourceContext
    dbt: MatchedProject
    taught: tuple[TaughtNote, ...]


def same_term(one: str, other: str) -> bool:
    return stems(one) == stems(other)


def in_force(notes: Iterable[TaughtNote]) -> tuple[TaughtNote, ...]:
    """Of those for one term, the last to be accepted. Removing it brings back the one before."""
    accepted = sorted((n for n in notes if n.accepted_by), key=lambda n: n.accepted_at or n.at)
    return tuple({(n.source, stems(n.term) or n.text): n for n in accepted}.values())


class ContextLayers:
    """For one source. A new manifest, or a note that any worker accepts, needs no restart."""

    def __init__(
        self, source: str, file: SourceContext, dbt: Path | None, store: Store | None
    ) -> None:
        self.file = file
        self.problem = ""
        """Why the manifest on disk is not the one in use."""
        self._source, self.folder = source, dbt
        self._notes = TaughtNotes(store) if store else None
        self._taught: tuple[TaughtNote, ...] = ()
        self._project, self._stamp = _NO_PROJECT, object()
        self._merged: MergedContext | None = None
        self._schema: Schema | None = None
        self._merging = asyncio.Lock()

    async def read_taught(self) -> None:
        """While the store is down, those that were last read still hold."""
        with suppress(StoreUnavailable):
            notes = await self._notes.of(self._source) if self._notes else ()
            self._taught = in_force(notes)

    async def merged(self, whole: Schema) -> MergedContext:
        async with self._merging:
            if self.folder and (stamp := _stamp(self.folder)) != self._stamp:
                await self._read_project(self.folder)
                self._stamp = stamp
            known, taught = self._merged, self._taught
            is_same_schema = whole is self._schema or whole == self._schema
            dbt = known.dbt if known and is_same_schema else None
            if dbt is None or dbt.project is not self._project:
                dbt = await asyncio.to_thread(_matched, self._project, whole)
            if known is None or (known.dbt, known.taught) != (dbt, taught):
                known = MergedContext(
                    _with_taught(_over(self.file, dbt.context), taught), dbt, taught
                )
            self._merged, self._schema = known, whole
            return known

    @property
    def has_project(self) -> bool:
        return self._project is not _NO_PROJECT

    @property
    def has_metrics(self) -> bool:
        return bool(self._project.semantic_manifest.get("metrics"))

    async def _read_project(self, folder: Path) -> None:
        try:
            self._project, self.problem = (
                await asyncio.to_thread(read_project, folder, date.today()),
                "",
            )
        # dbt may be writing it just now, so the last whole one stays in use.
        except SettingsError as error:
            log.warning("%s: %s", self._source, error)
            self.problem = str(error)


def _stamp(folder: Path) -> object:
    """With the day, on which a deprecation date may pass."""
    stamp: list[object] = [date.today()]
    for name in (MANIFEST, SEMANTIC_MANIFEST):
        with suppress(OSError):
            status = (folder / name).stat()
            stamp += [name, status.st_mtime_ns, status.st_size]
    return stamp


def _matched(project: DbtProject, whole: Schema) -> MatchedProject:
    if project is _NO_PROJECT:
        return MatchedProject(project, whole.dialect)
    semantic = project.semantic_manifest
    spines = (semantic.get("project_configuration") or {}).get("time_spines") or ()
    names = [relation.name for relation in project.relations]
    names += map(node_name, (*(semantic.get("semantic_models") or ()), *spines))
    tables = match_tables(names, whole)
    metrics = MetricReader(semantic, tables).metrics()
    return MatchedProject(project, whole.dialect, tables, dbt_context(project, tables), metrics)


def _over(file: SourceContext, dbt: SourceContext) -> SourceContext:
    """Each entry of the file takes the place of dbt's."""
    if not dbt.tables:
        return file
    tables = {name.casefold(): notes for name, notes in dbt.tables.items()}
    for name, own in file.tables.items():
        below = tables.get(name.casefold(), TableNotes())
        columns = dict(below.columns)
        for column, notes in own.columns.items():
            described = columns.get(column.casefold(), ColumnNotes())
            columns[column.casefold()] = described.model_copy(update=_given(notes))
        tables[name.casefold()] = below.model_copy(update=_given(own) | {"columns": columns})
    return file.model_copy(update={"tables": tables, "joins": (*file.joins, *dbt.joins)})


def _given(notes: ColumnNotes) -> dict[str, object]:
    return {name: getattr(notes, name) for name in notes.model_fields_set}


def _with_taught(context: SourceContext, taught: tuple[TaughtNote, ...]) -> SourceContext:
    definitions = dict(context.definitions)
    for note in (note for note in taught if note.term):
        older = [term for term in definitions if same_term(term, note.term)]
        synonyms = tuple(word for term in older for word in definitions.pop(term).synonyms)
        definitions[note.term] = Definition(meaning=note.text, synonyms=synonyms)
    rules = dict.fromkeys([*context.rules, *(note.text for note in taught if not note.term)])
    return context.model_copy(update={"definitions": definitions, "rules": tuple(rules)})
