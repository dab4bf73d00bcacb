"""The list of tools, how they are described to a model, and how one is called."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from core.context.run import RunContext
from core.models.chat import ToolCall, ToolSchema
from core.tools.change import explain_change
from core.tools.documents import search_documents
from core.tools.metrics import has_metrics, query_metrics
from core.tools.rows import run_query, sample_values
from core.tools.schema import describe_table, search_schema
from core.tools.tool import ToolContext, ToolResult
from core.types.errors import BadInput, Refused, ThreadqueryError
from core.types.text import one_line, shorten

_ARGUMENTS = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_max_length=100_000)
_CAUSE_WITHHELD = (
    "The query ran, but its rows do not suit this tool. The cause may quote them, so you may not "
    "see it."
)


@dataclass(frozen=True)
class Tool:
    """A function that a model may call. Its docstring and its parameters are what the model reads.

    The function takes a `ToolContext` first, and returns a `ToolResult`. The text of a
    `ThreadqueryError` that it raises goes to the model.
    """

    function: Callable[..., Awaitable[ToolResult]]
    is_useful: Callable[[RunContext], bool] = lambda _: True
    """Whether it is offered in a run."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self.name, __config__=_ARGUMENTS, **fields)

    @cached_property
    def schema(self) -> ToolSchema:
        whole = self.arguments.model_json_schema()
        # Titles and defaults would cost tokens on every call.
        properties = {
            name: {key: each[key] for key in ("type", "items") if key in each}
            for name, each in whole["properties"].items()
        }
        parameters = {
            "type": "object",
            "properties": properties,
            "required": whole.get("required", []),
        }
        return {
            "name": self.name,
            "description": one_line(self.function.__doc__ or ""),
            "parameters": parameters,
        }


def _shares_rows(ctx: RunContext) -> bool:
    return ctx.services.model_options.share_rows


TOOLS = (
    Tool(search_schema),
    Tool(describe_table),
    Tool(sample_values, _shares_rows),
    Tool(run_query),
    Tool(search_documents, _shares_rows),
    Tool(query_metrics, has_metrics),
    Tool(explain_change),
)


def offered_tools(ctx: RunContext) -> list[Tool]:
    return [tool for tool in TOOLS if tool.is_useful(ctx)]


async def call_tool(context: ToolContext, call: ToolCall) -> ToolResult:
    """A call that fails gets its cause as its result, so that the model can try again."""
    ctx, earlier = context.run, len(context.run.trace.attempts)
    try:
        result = await _call(context, call)
    except ThreadqueryError as error:
        # An error may suggest a name that only the asker sees.
        ctx.audience.use_unvetted_text()
        has_read = any(attempt.result for attempt in ctx.trace.attempts[earlier:])
        is_withheld = has_read and not (_shares_rows(ctx) or isinstance(error, Refused))
        cause = _CAUSE_WITHHELD if is_withheld else ctx.services.redact(str(error))
        result = ToolResult(f"Error: {cause}", failed=True)
    given = [value for name, value in (call.arguments or {}).items() if name != "query"]
    step = shorten(f"{call.name}({json.dumps(given, ensure_ascii=False)[1:-1]})", 200)
    (ctx.trace.failed if result.failed else ctx.trace.did)("analyst", step)
    if len(result.text) > context.characters:
        return replace(result, text=f"{result.text[: context.characters]}… (cut off)")
    return result


async def _call(context: ToolContext, call: ToolCall) -> ToolResult:
    if call.arguments is None:
        raise BadInput("The arguments are no JSON object.")
    tools = {tool.name: tool for tool in offered_tools(context.run)}
    if (tool := tools.get(call.name)) is None:
        raise BadInput(f"There is no such tool. There are: {', '.join(tools)}.")
    # Many models write null for an argument that they leave out.
    given = {name: value for name, value in call.arguments.items() if value is not None}
    try:
        arguments = tool.arguments.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        taken = ", ".join(tool.arguments.model_fields)
        raise BadInput(f"{faults}. {tool.name} takes: {taken}.") from None
    return await tool.function(context, **dict(arguments))
