"""`metrics`: the governed metrics that may be asked for here."""

from core.checks.names import suggestion
from core.context.run import RunContext
from core.grounding.metrics import Metric, has_compiler
from core.types.errors import BadInput
from core.types.reply import Notice, Part, Table, Text
from core.types.text import bare, shorten

NO_COMPILER = (
    "The model is told these definitions, but writes its own queries for them. To have MetricFlow "
    "compile them, install threadquery[metrics]."
)


async def metrics(ctx: RunContext, name: str) -> tuple[Part, ...]:
    found: list[tuple[str, Metric]] = []
    for access in ctx.candidates():
        if access.configured.grounder.layers.folder:
            await access.check_hidden_names()
            ctx.show_as_asker(access)
            seen = await access.configured.grounder.metrics(access.asker)
            found += [(access.name, metric) for metric in seen]
    if not found:
        return (Text("There are no governed metrics here. An admin can set a source's dbt."),)
    advice = () if has_compiler() else (Notice(NO_COMPILER, "warning"),)
    if not name:
        rows = tuple((m.name, source, m.kind, m.description or m.formula) for source, m in found)
        ctx.trace.listings.append(table := Table(("metric", "source", "kind", "about"), rows))
        return (table, Text(f"{ctx.command('metrics')} with a name shows its definition."), *advice)
    named = [(source, m) for source, m in found if bare(name) in (bare(m.name), bare(m.label))]
    if not named:
        nearest = suggestion(name, [metric.name for _, metric in found])
        raise BadInput(f"There is no metric {shorten(name, 80)}.{nearest}")
    return (*(Text(_described(source, metric)) for source, metric in named), *advice)


def _described(source: str, metric: Metric) -> str:
    lines = [
        f"{metric.label} ({metric.name}) is a {metric.kind} metric of {source}.",
        metric.description,
        f"Definition: {metric.formula}",
        f"It can be split by: {', '.join(['time', *metric.dimension_names[1:]])}",
    ]
    return "\n".join(filter(None, lines))
