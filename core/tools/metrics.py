"""The tool that asks for governed metrics."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from core.checks.names import suggestion
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.metrics import GRAINS, TIME, Metric, has_compiler, without_templates
from core.sources.quoting import quoted
from core.sources.sql.engines import ENGINES
from core.sources.sql.lexer import scan
from core.tools.execution import Draft, draft_for
from core.tools.rows import run_draft
from core.tools.tool import Names, ToolContext, ToolResult
from core.types.errors import BadInput, Unsupported
from core.types.text import shorten

_GRAIN = re.compile(rf"__({'|'.join(GRAINS)})$")


def has_metrics(ctx: RunContext) -> bool:
    sources = ctx.usable_sources.values()
    return has_compiler() and any(
        access.configured.grounder.layers.has_metrics for access in sources
    )


async def query_metrics(
    tool: ToolContext,
    metrics: Names,
    group_by: Names = (),
    where: str = "",
    top: int = 0,
    show: bool = False,
    source: str = "",
) -> ToolResult:
    """Get governed metrics. Never compute one in SQL of your own. where is a SQL condition on
    dimensions, such as metric_time__day >= '2019-05-01'. top keeps the largest rows. With show,
    the asker gets the table too."""
    access = tool.access(source)
    try:
        draft = await metric_draft(access, metrics, group_by, where, top)
    except Unsupported as error:
        tool.run.trace.warn("metric", str(error))
        raise
    return await run_draft(tool, access, draft, show)


async def metric_draft(
    access: SourceAccess, names: Sequence[str], group_by: Sequence[str], where: str, top: int = 0
) -> Draft:
    await access.check_hidden_names()
    grounder = access.configured.grounder
    known = {metric.name.casefold(): metric for metric in await grounder.metrics(access.asker)}
    if not names:
        raise BadInput("Name at least one metric.")
    for name in names:
        if name.casefold() not in known:
            raise BadInput(f"There is no metric {shorten(name, 80)}.{suggestion(name, known)}")
    metrics = tuple(known[name.casefold()] for name in names)
    groups = [_dimension(without_templates(name), metrics)[0] for name in group_by]
    times = [name for name in groups if _dimension(name, metrics)[1] == "time"]
    template = _as_template(without_templates(where), metrics, access)
    dbt, by_size = await grounder.dbt(), bool(groups) and (top > 0 or not times)
    text = await asyncio.to_thread(
        lambda: dbt.compiler.compile(
            [m.name for m in metrics], groups, template, [] if by_size else times
        )
    )
    if by_size:
        # MetricFlow's own order would let the rows with no value lead on some engines.
        name = quoted(metrics[0].name, access.source.dialect)
        text = f"SELECT * FROM (\n{text}\n) AS governed\nORDER BY {name} IS NULL, {name} DESC"
        text += f"\nLIMIT {top}" * (top > 0)
    return replace(draft_for(access, text, "model"), metrics=metrics, where=where)


def _dimension(written: str, metrics: Sequence[Metric]) -> tuple[str, str]:
    """Its full name and its kind. The entity in front may be left out where that is clear."""
    name = written.strip().casefold()
    bare = _GRAIN.sub("", name)
    if bare == TIME:
        return name, "time"
    shared = [d for d in metrics[0].dimensions if all(d.name in m.dimension_names for m in metrics)]
    for wanted in (bare, name):
        found = {d.name: d for d in shared if d.name == wanted}
        found = found or {d.name: d for d in shared if d.name.endswith(f"__{wanted}")}
        if len(found) == 1:
            [dimension] = found.values()
            return dimension.name + name.removeprefix(wanted), dimension.kind
    offered = ", ".join([metrics[0].dimension_names[0], *(d.name for d in shared)])
    raise BadInput(f"There is no dimension {shorten(written, 80)} here. There are: {offered}.")


def _as_template(condition: str, metrics: Sequence[Metric], access: SourceAccess) -> str:
    """The model's text is never run as a template: only the names in it become calls."""
    own = {TIME, *(d.name.rpartition("__")[2] for d in metrics[0].dimensions)}
    pieces, depth = [], 0
    for token in scan(condition.strip(), ENGINES[access.source.dialect]):
        depth += (token.keyword == "(") - (token.keyword == ")")
        if depth < 0 or token.kind in ("comment", "stray") or token.keyword == "select":
            raise BadInput("where takes one plain condition on dimensions.")
        is_reserved = token.keyword in ENGINES[access.source.dialect].reserved
        if token.is_name and ("__" in token.text or (token.keyword in own and not is_reserved)):
            name, kind = _dimension(token.unquoted, metrics)
            call = {"time": "TimeDimension", "entity": "Entity"}.get(kind, "Dimension")
            pieces.append(f"{{{{ {call}('{name}') }}}}")
        else:
            pieces.append(token.text.replace("{", "{{ '{' }}"))
    return "".join(pieces)
