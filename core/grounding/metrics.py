"""Governed metrics: what dbt's semantic manifest defines. Reading them needs no MetricFlow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from core.grounding.context_file import Definition
from core.grounding.dbt import Json, RelationName, relation_name
from core.types.schema import Schema, TableSchema
from core.types.text import listed, one_line

GRAINS = ("hour", "day", "week", "month", "quarter", "year")
TIME = "metric_time"
TEMPLATE = re.compile(
    r"""\{\{\s*(?:Time)?(?:Dimension|Entity)\(\s*['"](\w+)['"](?:\s*,\s*['"](\w+)['"])?\s*\)\s*\}\}"""
)
_FUNCTIONS = {"average": "avg", "sum_boolean": "count_if"}
_LISTED_DIMENSIONS = 15


@cache
def has_compiler() -> bool:
    return find_spec("metricflow") is not None


class Measure(NamedTuple):
    """One aggregate that a metric is made from."""

    table: str
    function: str
    columns: tuple[str, ...]


class Dimension(NamedTuple):
    """Something to group or filter a metric by."""

    name: str
    kind: str
    """`categorical`, `time` or `entity`."""
    table: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Metric:
    """One governed metric, on the source's own tables."""

    name: str
    label: str
    kind: str
    description: str
    formula: str
    measures: tuple[Measure, ...]
    dimensions: tuple[Dimension, ...]
    filtered_by: tuple[Dimension, ...] = ()
    quotient: tuple[str, ...] = ()
    """For a ratio, the metrics above and below its line."""

    @property
    def summary(self) -> str:
        about = f" {self.description.rstrip('.')}." if self.description else ""
        return f"{self.name}:{about} Defined as {self.formula}."

    @property
    def dimension_names(self) -> list[str]:
        return [f"{TIME}__{'|'.join(GRAINS[1:])}", *(each.name for each in self.dimensions)]

    def as_definition(self) -> tuple[str, Definition]:
        """For the model. Its term cannot be one of a context file's, which would replace it."""
        by = f" By: {listed(self.dimension_names, _LISTED_DIMENSIONS)}" if has_compiler() else ""
        meaning = self.summary.removeprefix(f"{self.name}: ") + by
        names = {name.casefold(): name for name in (self.label, self.name.replace("_", " "))}
        return f"governed metric {self.name}", Definition(
            meaning=meaning, synonyms=(*names.values(),)
        )

    def seen_in(self, schema: Schema) -> "Metric | None":
        """Without the dimensions that are hidden. None if it needs something hidden."""

        def sees(part: Measure | Dimension) -> bool:
            table = schema.by_name.get(part.table)
            return table is not None and {c.name for c in table.columns} >= set(part.columns)

        seen = replace(self, dimensions=tuple(filter(sees, self.dimensions)))
        return seen if all(map(sees, self.measures)) and all(map(sees, self.filtered_by)) else None


def node_name(node: Json) -> RelationName:
    return relation_name(node["node_relation"]["schema_name"], node["node_relation"]["alias"])


def without_templates(condition: str) -> str:
    """`{{ TimeDimension('metric_time', 'month') }}` becomes `metric_time__month`."""
    return TEMPLATE.sub(lambda found: "__".join(filter(None, found.groups())), condition)


class MetricReader:
    """Reads a semantic manifest. A metric on a table that the source lacks is left out."""

    def __init__(self, manifest: Json, tables: Mapping[RelationName, TableSchema]) -> None:
        self._entries = {entry["name"]: entry for entry in manifest.get("metrics") or ()}
        self._models = {
            model["name"]: (model, tables[node_name(model)])
            for model in manifest.get("semantic_models") or ()
            if node_name(model) in tables
        }
        self._measures = {
            measure["name"]: {**measure, "semantic_model": name}
            for name, (model, _) in self._models.items()
            for measure in model.get("measures") or ()
        }

    def metrics(self) -> tuple[Metric, ...]:
        return tuple(filter(None, map(self._metric, self._entries.values())))

    def _metric(self, entry: Json) -> Metric | None:
        try:
            formula, inputs = self._formula(entry), list(self._inputs(entry))
            models = [self._models[measure["semantic_model"]] for measure in inputs]
        except KeyError:
            return None
        if not inputs:
            return None
        first, *others = (list(self._dimensions(*model)) for model in models)
        named = set(re.findall(r"\w+", " ".join(map(self._formula, self._parts(entry)))))
        return Metric(
            quotient=tuple(p["name"] for p in self._direct_parts(entry))
            * (entry["type"] == "ratio"),
            name=entry["name"],
            label=entry.get("label") or entry["name"],
            kind=entry["type"],
            filtered_by=tuple(d for each in (first, *others) for d in each if d.name in named),
            description=one_line(entry.get("description") or ""),
            formula=one_line(formula),
            measures=tuple(
                Measure(table.name, _function(each), _columns(each, table))
                for each, (_, table) in zip(inputs, models, strict=True)
            ),
            dimensions=tuple(
                d for d in first if all(d.name in (o.name for o in other) for other in others)
            ),
        )

    def _inputs(self, entry: Json) -> Iterator[Json]:
        given = entry["type_params"]
        if own := given.get("metric_aggregation_params"):
            yield {"name": entry["name"], "expr": given.get("expr"), **own}
        elif measures := given.get("input_measures") or list(filter(None, [given.get("measure")])):
            yield from (self._measures[measure["name"]] for measure in measures)
        else:
            for part in self._direct_parts(entry):
                yield from self._inputs(part)

    def _direct_parts(self, entry: Json) -> list[Json]:
        given = entry["type_params"]
        running = (given.get("cumulative_type_params") or {}).get("metric")
        parts = (
            given.get("numerator"),
            given.get("denominator"),
            running,
            *(given.get("metrics") or ()),
        )
        return [self._entries[part["name"]] for part in parts if part]

    def _parts(self, entry: Json) -> Iterator[Json]:
        """The metric, and all that it is made from."""
        yield entry
        for part in self._direct_parts(entry):
            yield from self._parts(part)

    def _formula(self, entry: Json) -> str:
        given, kind = entry["type_params"], entry["type"]
        if kind == "ratio":
            text = " / ".join(_input_text(given[part]) for part in ("numerator", "denominator"))
        elif kind == "derived":
            named = [
                f"{m['alias']} is {_input_text(m)}" for m in given["metrics"] if m.get("alias")
            ]
            text = ", where ".join(filter(None, [given["expr"], " and ".join(named)]))
        else:
            text = " to ".join(map(self._measure_text, self._inputs(entry)))
            text += _filter_text(given.get("measure") or {})
        if kind == "cumulative":
            span = given | {
                k: v for k, v in (given.get("cumulative_type_params") or {}).items() if v
            }
            if window := span.get("window"):
                text += f", over the last {window['count']} {window['granularity']}s"
            else:
                text += f", from the start of {'the ' * bool(span.get('grain_to_date'))}"
                text += span.get("grain_to_date") or "the data"
            at = {"last": "the last value", "average": "the average"}.get(
                span.get("period_agg", ""), "the first value"
            )
            text += f" (for a longer period than its data's own, this gives {at} in that period)"
        return f"{'a conversion from ' * (kind == 'conversion')}{text}{_filter_text(entry)}"

    def _measure_text(self, measure: Json) -> str:
        _, table = self._models[measure["semantic_model"]]
        function = _function(measure).upper()
        text = f"{function}({measure.get('expr') or measure['name']}) of {table.name}"
        if edge := measure.get("non_additive_dimension"):
            text += (
                f" at the {'last' if edge['window_choice'] == 'max' else 'first'} {edge['name']}"
            )
        return text

    def _dimensions(self, model: Json, table: TableSchema) -> Iterator[Dimension]:
        """Its own, and those one join away."""
        own = model.get("primary_entity") or next(
            (e["name"] for e in model["entities"] if e["type"] == "primary"), ""
        )
        owners = [(own, model, table)] + [
            (entity["name"], other, other_table)
            for other, other_table in self._models.values()
            for entity in other["entities"]
            if other is not model
            and entity["type"] != "foreign"
            and any(entity["name"] == mine["name"] for mine in model["entities"])
        ]
        for prefix, owner, home in owners:
            for each in owner.get("dimensions") or ():
                yield Dimension(
                    f"{prefix}__{each['name']}", each["type"], home.name, _columns(each, home)
                )
        for entity in model["entities"]:
            yield Dimension(entity["name"], "entity", table.name, _columns(entity, table))


def _function(measure: Json) -> str:
    name = str(measure["agg"])
    return _FUNCTIONS.get(name, name)


def _columns(element: Json, table: TableSchema) -> tuple[str, ...]:
    """Those that its expression names, also if the table does not show them."""
    try:
        tree = parse_one(str(element.get("expr") or element["name"]))
    except SqlglotError:
        return ()
    spelled = {column.name.casefold(): column.name for column in table.columns}
    return tuple({spelled.get(c.name.casefold(), c.name): 0 for c in tree.find_all(exp.Column)})


def _input_text(part: Json) -> str:
    text = part["name"] + _filter_text(part)
    if offset := part.get("offset_window"):
        return f"{text} {offset['count']} {offset['granularity']} earlier"
    return f"{text} at the start of the {grain}" if (grain := part.get("offset_to_grain")) else text


def _filter_text(element: Json) -> str:
    filters = (element.get("filter") or {}).get("where_filters") or ()
    conditions = [without_templates(each["where_sql_template"]).strip() for each in filters]
    return f" where {' and '.join(conditions)}" if conditions else ""
