"""A dbt project's manifest, read as notes on the tables of a source."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from core.grounding.context_file import ColumnNotes, SourceContext, TableNotes
from core.types.errors import SettingsError
from core.types.schema import Schema, Status, TableSchema

MANIFEST = "manifest.json"
SEMANTIC_MANIFEST = "semantic_manifest.json"

Json = dict[str, Any]

_RELATIONS = ("model", "seed", "snapshot", "source")
_STAGING_FOLDERS = {"staging", "intermediate", "base"}
_STAGING_NAME = re.compile(r"(?:stg|int)_")
_QUOTES = re.compile(r'["`]')
_MOST_VALUES = 50


class RelationName(NamedTuple):
    """A table as dbt's target has it, in lower case. Its database never counts."""

    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


def relation_name(schema: str | None, name: str) -> RelationName:
    return RelationName((schema or "").casefold(), _QUOTES.sub("", name).casefold())


@dataclass
class Relation:
    """What dbt says of one model, seed, snapshot or source."""

    name: RelationName
    description: str
    status: Status | None
    columns: dict[str, str]
    unique: list[tuple[str, ...]] = field(default_factory=list)
    references: list[tuple[str, RelationName, str]] = field(default_factory=list)
    """Each is a column of its own, and the table and column that it refers to."""


@dataclass(frozen=True)
class DbtProject:
    """What is used of a `target` folder."""

    relations: tuple[Relation, ...]
    semantic_manifest: Json
    """Empty if there is none."""


def read_project(folder: Path, today: date) -> DbtProject:
    path = folder / MANIFEST
    try:
        relations = _relations(json.loads(path.read_bytes()), today)
        path = folder / SEMANTIC_MANIFEST
        semantic = dict(json.loads(path.read_bytes())) if path.exists() else {}
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SettingsError(
            f"{path} is not a whole dbt manifest ({type(error).__name__}: {error}). "
            "Write it again with dbt parse."
        ) from error
    return DbtProject(relations, semantic)


def _relations(manifest: Json, today: date) -> tuple[Relation, ...]:
    nodes: dict[str, Json] = manifest["nodes"] | manifest.get("sources", {})
    stored = {
        key: node
        for key, node in nodes.items()
        if node["resource_type"] in _RELATIONS
        and node.get("config", {}).get("materialized") != "ephemeral"
    }
    staging = {key for key, node in stored.items() if _is_staging(node)}
    # What only staging models read is raw data.
    readers = defaultdict(set)
    for key, node in stored.items():
        for parent in node.get("depends_on", {}).get("nodes", ()):
            readers[parent].add(key)
    raw = {
        key
        for key, node in stored.items()
        if node["resource_type"] in ("source", "seed") and staging >= readers[key] > set()
    }
    relations = {
        key: _relation(node, today, is_staging=key in staging or key in raw)
        for key, node in stored.items()
    }
    for node in nodes.values():
        if node["resource_type"] == "test" and node.get("test_metadata"):
            _apply_test(node, relations)
    return tuple(relations.values())


def _is_staging(node: Json) -> bool:
    in_folder = not _STAGING_FOLDERS.isdisjoint(node.get("fqn", [])[1:-1])
    return node["resource_type"] == "model" and bool(in_folder or _STAGING_NAME.match(node["name"]))


def _relation(node: Json, today: date, *, is_staging: bool) -> Relation:
    description, status = node.get("description") or "", None
    if day := (node.get("deprecation_date") or "")[:10]:
        is_past = day <= today.isoformat()
        status = "deprecated" if is_past else None
        description += f" Its deprecation date {'was' if is_past else 'is'} {day}."
    if str(node.get("version")) != str(node.get("latest_version")):
        description += f" This is version {node['version']}; use version {node['latest_version']}."
    columns = {_QUOTES.sub("", name): each for name, each in node.get("columns", {}).items()}
    relation = Relation(
        relation_name(node["schema"], node.get("identifier") or node.get("alias") or node["name"]),
        description.strip(),
        "deprecated" if status else "staging" if is_staging else None,
        {name.casefold(): each.get("description") or "" for name, each in columns.items()},
    )
    keys = [(c, c.get("columns") or ()) for c in node.get("constraints") or ()]
    keys += [(c, [name]) for name, each in columns.items() for c in each.get("constraints") or ()]
    relation.unique += [tuple(key) for c, key in keys if c["type"] in ("primary_key", "unique")]
    return relation


def _apply_test(test: Json, relations: Mapping[str, Relation]) -> None:
    """A test that only warns, or that looks at only some rows, vouches for no key."""
    kind, given = test["test_metadata"]["name"], test["test_metadata"].get("kwargs", {})
    given = given.get("arguments") or given
    read = test["depends_on"]["nodes"]
    # A source's test has no `attached_node`, and lists its own table last.
    owner = test.get("attached_node") or next(reversed(read), "")
    if owner not in relations:
        return
    relation, config = relations[owner], test.get("config", {})
    column = _QUOTES.sub("", test.get("column_name") or given.get("column_name") or "").casefold()
    is_whole = not config.get("where")
    is_strict = is_whole and str(config.get("severity", "error")).casefold() == "error"
    if kind == "unique" and is_strict:
        relation.unique.append((column,))
    elif kind == "unique_combination_of_columns" and is_strict:
        relation.unique.append(tuple(given["combination_of_columns"]))
    elif kind == "relationships":
        target = next((key for key in read if key != owner), owner)
        if target in relations:
            other = _QUOTES.sub("", str(given["field"]))
            relation.references.append((column, relations[target].name, other))
    elif kind == "accepted_values" and is_whole and isinstance(given.get("values"), list):
        values = [repr(value) for value in given["values"]]
        listing = ", ".join(values[:_MOST_VALUES]) + ", …" * (len(values) > _MOST_VALUES)
        relation.columns[column] = f"Values: {listing}. {relation.columns.get(column, '')}".strip()


def match_tables(names: Iterable[RelationName], schema: Schema) -> dict[RelationName, TableSchema]:
    """A manifest is often built for another target, such as `dbt_ann_marts` for `marts`.

    So each of its schemas is paired with the source's schema that has most of its tables.
    """
    held = {(t.namespace.casefold(), t.bare_name.casefold()): t for t in schema.tables}
    homes, wanted = defaultdict(list), defaultdict(set)
    for namespace, name in held:
        homes[name].append(namespace)
    for each in names:
        wanted[each.schema].add(each.name)
    claims = []
    for theirs, bare_names in wanted.items():
        shared = Counter(namespace for name in bare_names for namespace in homes[name])
        for ours, count in shared.items():
            is_alike = bool(ours) and f"_{theirs}".endswith(f"_{ours}")
            rank = (theirs == ours, is_alike, count / len(bare_names), count, not ours)
            claims += [(rank, theirs, ours, name) for name in bare_names if (ours, name) in held]
    matched: dict[RelationName, TableSchema] = {}
    taken = set()
    for _, theirs, ours, name in sorted(claims, reverse=True):
        if RelationName(theirs, name) not in matched and (ours, name) not in taken:
            matched[RelationName(theirs, name)] = held[ours, name]
            taken.add((ours, name))
    return matched


def dbt_context(project: DbtProject, tables: Mapping[RelationName, TableSchema]) -> SourceContext:
    """Built without validation, which would take seconds for a large project."""
    notes, joins = {}, []
    for relation in project.relations:
        if table := tables.get(relation.name):
            notes[table.name] = TableNotes.model_construct(
                description=relation.description,
                synonyms=(),
                columns={
                    name: ColumnNotes.model_construct(description=text, synonyms=())
                    for name, text in relation.columns.items()
                    if text
                },
                unique=tuple(relation.unique),
                status=relation.status,
            )
            joins += [
                f"{table.name}.{column} = {tables[target].name}.{other}"
                for column, target, other in relation.references
                # A test may be on an expression.
                if target in tables and re.fullmatch(r"\w+", column + other) and column and other
            ]
    return SourceContext.model_construct(tables=notes, joins=tuple(joins))
