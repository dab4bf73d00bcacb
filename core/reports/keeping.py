"""Ingesting a report, marked as generated."""

from core.call import Call
from core.cells import to_text
from core.errors import ThreadqueryError
from core.knowledge.ingestion import Arrival, ingest
from core.knowledge.passages import Passage, Reading
from core.knowledge.reading import split_text
from core.knowledge.spaces import space_of, writable_space
from core.reply import File, Heading, Notice, Table, Text

_ROWS_KEPT = 50


async def keep_report(call: Call, report: File) -> Notice:
    library = call.services.knowledge.documents

    async def read() -> Reading:
        return Reading(tuple(_passages(report)))

    try:
        # What the channel may not see is kept with the asker's own documents.
        space = space_of(call.request.user) if call.trace.private else writable_space(call)
        await library.prepare()
        queries = tuple(a.record(0).model_dump_json() for a in call.trace.attempts if a.used)
        arrival = Arrival(report.title, read, "generated", queries=queries)
        outcome = await ingest(call, space, arrival, await library.documents(space))
    except ThreadqueryError as error:
        call.trace.failed("ingestion", "keep the report")
        return Notice(f"I could not keep the report. {error}", "warning")
    call.trace.did("ingestion", "keep the report, marked as generated")
    return Notice(f"{outcome.summary} It is marked as generated.")


def _passages(report: File) -> list[Passage]:
    """Without its quotes, which must go when their documents are removed."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for part in report.parts:
        if isinstance(part, Heading):
            lines = sections.setdefault(part.text, [])
        elif isinstance(part, Text | Notice):
            lines.append(part.text)
        elif isinstance(part, Table):
            for row in part.rows[:_ROWS_KEPT]:
                cells = zip(part.columns, map(to_text, row), strict=True)
                lines.append(", ".join(f"{column}: {cell}" for column, cell in cells))
    return [
        passage
        for title, lines in sections.items()
        for passage in split_text("\n\n".join(lines), title, f"{report.title} > {title}")
    ]
