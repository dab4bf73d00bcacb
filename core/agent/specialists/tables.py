"""Takes spreadsheets in as tables, and says what was understood of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from core.agent.history import remember_upload
from core.agent.specialists.uploads import IncomingDocument
from core.context.documents import find_uploads
from core.context.run import RunContext
from core.documents.readers.document import read_document
from core.documents.readers.triples import holds_triples
from core.tables.library import AddedFile
from core.tables.tasks import DELIMITED, FRACTION, SUFFIXES, suffix_of
from core.types.errors import BadInput
from core.types.reply import Text
from core.types.secret_names import is_secret_column
from core.types.text import counted, listed
from memory.records import UploadedColumn, UploadedTable

_NAMED_COLUMNS, _NAMED_TABLES, _NOTES = 30, 10, 6
_KINDS = {
    "VARCHAR": "text",
    "BOOLEAN": "true or false",
    "DATE": "date",
    "TIMESTAMP": "date and time",
    "TIMESTAMP WITH TIME ZONE": "date and time, with a zone",
}


@dataclass
class TableOutcomes:
    """What became of a request's files."""

    added: list[AddedFile] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    documents: list[IncomingDocument] = field(default_factory=list)
    """Those that hold no table, and are still to be ingested."""


async def add_tables(
    ctx: RunContext, space: str, incoming: Sequence[IncomingDocument]
) -> TableOutcomes:
    """The reply will start with the summary, whatever becomes of the rest of the request."""
    outcomes, options, files = TableOutcomes(), ctx.services.knowledge_options, ctx.services.files
    styles = [ctx.options[name] for name in ("dates", "decimal") if name in ctx.options]
    for arrival in incoming:
        if arrival.file is None or (suffix := suffix_of(arrival.file.name)) not in SUFFIXES:
            outcomes.documents.append(arrival)
            continue
        await ctx.progress(f"Reading {arrival.name}")
        try:
            data = await arrival.file.fetch(options.table_bytes, "table_bytes")
            if suffix in DELIMITED and holds_triples(data):
                read = partial(read_document, arrival.file.name, data, options)
                outcomes.documents.append(replace(arrival, read=read))
                continue
            added = await files.library.add(
                space,
                arrival.name,
                data,
                suffix=suffix,
                by=ctx.request.user,
                at=ctx.trace.at,
                styles=styles,
            )
        except BadInput as error:
            ctx.trace.failed("ingestion", "read a spreadsheet")
            outcomes.refusals.append(str(error))
            continue
        ctx.trace.did("ingestion", f"load {counted(len(added.file.tables), 'table')}")
        outcomes.added.append(added)
        _report(ctx, added)
        await files.forget(added.replaced.tables if added.replaced else ())
    if outcomes.added:
        await find_uploads(ctx)
        await remember_upload(ctx, outcomes.added[-1].file)
    return outcomes


def _report(ctx: RunContext, added: AddedFile) -> None:
    file, old = added.file, added.replaced
    when = old and old.at.astimezone(ctx.timezone)
    lead = f"Replaced {file.name} of {when:%Y-%m-%d %H:%M}." if when else f"Added {file.name}."
    lines = [lead, *map(_described, file.tables[:_NAMED_TABLES])]
    if further := [table.name for table in file.tables[_NAMED_TABLES:]]:
        lines.append(f"It also has the tables {', '.join(further)}.")
    ctx.trace.lead.append(Text("\n".join(lines)))
    for note in added.notes[:_NAMED_TABLES]:
        ctx.trace.warn("left-out", f"{file.name}: {note}")
    for table in file.tables:
        notes = list(table.notes[:_NOTES])
        if more := len(table.notes) - len(notes):
            notes.append(f"The same goes for {counted(more, 'more column')}.")
        if secrets := [c.name for c in table.columns if is_secret_column(table.name, c.name)]:
            notes.append(f"I hide what is named like a secret: {listed(secrets, 5)}.")
        if notes:
            ctx.trace.warn("left-out", f"{table.name}: {' '.join(notes)}")
        if table.doubt:
            ctx.trace.warn("doubtful-totals", f"{table.name}: {table.doubt}")


def _described(table: UploadedTable) -> str:
    columns = listed([f"{c.name} ({_kind(c)})" for c in table.columns], _NAMED_COLUMNS)
    sheet = f", from the sheet {table.sheet}," if table.sheet else ""
    return (
        f"The table {table.name}{sheet} has {counted(table.rows, 'row')} and "
        f"{counted(len(table.columns), 'column')}: {columns}."
    )


def _kind(column: UploadedColumn) -> str:
    if column.comment.startswith(FRACTION):
        return "percentage, as a fraction"
    is_number = column.type.startswith(("DECIMAL", "DOUBLE", "FLOAT"))
    if is_number or column.type.endswith(("INT", "INTEGER")):
        return "number" if is_number else "whole number"
    return _KINDS.get(column.type, column.type.lower())
