"""Compiles governed metrics to SQL with MetricFlow, an optional extra that is slow to import."""

import json
import logging
import re
import threading
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlClient, SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlExpressionRenderer, DuckDbSqlPlanRenderer
from metricflow.sql.render.expr_renderer import SqlExpressionRenderResult
from metricflow.sql.render.postgres import PostgresSQLSqlPlanRenderer
from metricflow.sql.render.trino import TrinoSqlPlanRenderer
from metricflow_semantics.model.dbt_manifest_parser import (
    parse_manifest_from_dbt_generated_manifest,
)
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

from core.grounding.dbt import Json, RelationName
from core.grounding.metrics import node_name
from core.sources.sql.engine import Engine
from core.sources.sql.engines import ENGINES
from core.sources.sql.quoting import quote_table
from core.types.errors import QueryError, SettingsError, Unsupported
from core.types.schema import Dialect, TableSchema
from core.types.text import shorten

# At its usual level it logs each plan in full.
for _name in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)

_RENDERERS = {
    "duckdb": (SqlEngine.DUCKDB, DuckDbSqlPlanRenderer),
    "postgres": (SqlEngine.POSTGRES, PostgresSQLSqlPlanRenderer),
    "trino": (SqlEngine.TRINO, TrinoSqlPlanRenderer),
}
_SPANS = {"day": ("day", 1), "week": ("day", 7), "month": ("month", 1)}
_SPANS |= {"quarter": ("month", 3), "year": ("month", 12)}
# MetricFlow numbers its subqueries in a global.
_COMPILING = threading.Lock()


class _Expressions(DuckDbSqlExpressionRenderer):
    """For an engine that MetricFlow has no renderer for: DuckDB's, with that engine's dates."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine

    def visit_date_trunc_expr(self, node: Any) -> SqlExpressionRenderResult:
        inner = self.render_sql_expr(node.arg)
        start = self._engine.period_starts[node.time_granularity.value]
        return replace(inner, sql=start.format(inner.sql))

    def visit_subtract_time_interval_expr(self, node: Any) -> SqlExpressionRenderResult:
        inner = self.render_sql_expr(node.arg)
        unit, size = _SPANS[node.granularity.value]
        return replace(inner, sql=self._engine.earlier[unit].format(inner.sql, size * node.count))


class MetricCompiler:
    """Blocking. It only writes SQL, which then passes the guard like any other."""

    def __init__(
        self, manifest: Json, tables: Mapping[RelationName, TableSchema], dialect: Dialect
    ) -> None:
        self._dialect = ENGINES[dialect]
        self._names: dict[str, str] = {}
        manifest = deepcopy(manifest)
        project = manifest["project_configuration"]
        for node in (*manifest["semantic_models"], *(project.get("time_spines") or ())):
            # A stand-in, since MetricFlow takes only names that have a schema and no dot within.
            alias = f"dbt_relation_{len(self._names)}"
            table = tables.get(node_name(node))
            self._names[alias] = quote_table(table, dialect) if table else node_name(node).name
            node["node_relation"] = {"alias": alias, "schema_name": "dbt"}
        project["time_spine_table_configurations"] = []

        kind, renderer_class = _RENDERERS.get(dialect, _RENDERERS["duckdb"])
        renderer: Any = renderer_class()
        if dialect not in _RENDERERS:
            renderer.EXPR_RENDERER = _Expressions(self._dialect)
        client = SimpleNamespace(
            sql_engine_type=kind, sql_plan_renderer=renderer, render_bind_parameter_key=":{}".format
        )
        try:
            with _COMPILING:
                parsed = parse_manifest_from_dbt_generated_manifest(json.dumps(manifest))
                lookup = SemanticManifestLookup(parsed)
                self._engine = MetricFlowEngine(lookup, cast(SqlClient, client))
        # It has no common base for its errors.
        except Exception as error:
            cause = shorten(str(error), 300)
            raise SettingsError(f"MetricFlow cannot read the semantic manifest: {cause}") from error

    def compile(
        self,
        metrics: Sequence[str],
        group_by: Sequence[str] = (),
        where: str = "",
        order_by: Sequence[str] = (),
    ) -> str:
        """`where` is a template in dbt's form."""
        request = MetricFlowQueryRequest.create(
            metric_names=metrics,
            group_by_names=group_by,
            where_constraints=[where] if where else None,
            order_by_names=order_by,
        )
        try:
            with _COMPILING:
                sql = self._engine.explain(request).sql_statement.without_descriptions.sql
        except Exception as error:
            # Its suggestions could name what the asker may not see.
            cause = re.split("Suggestions:|Traceback|Query Input:", str(error))[0]
            cause = shorten(cause.rpartition("Message:")[2], 500)
            raise QueryError(f"MetricFlow cannot compile that: {cause}") from error
        self._require_support(sql)
        return re.sub(r"\bdbt\.(dbt_relation_\d+)\b", lambda found: self._names[found[1]], sql)

    def _require_support(self, sql: str) -> None:
        for phrase in self._dialect.lacks:
            if phrase in sql:
                raise Unsupported(
                    f"{self._dialect.title} cannot run this governed metric, because it has no "
                    f"{phrase}."
                )
