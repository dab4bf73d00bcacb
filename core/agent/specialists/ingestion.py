"""Takes documents in, one by one: a file that is refused does not stop the others."""

import re
from dataclasses import replace

from core.agent.state import Context, State, Update
from core.agent.tasks import Task
from core.analysis.words import stems, terms
from core.call import Call
from core.errors import BadInput, SourceUnavailable
from core.knowledge.arrivals import arrivals
from core.knowledge.ingestion import Arrival, Outcome, contents, ingest
from core.knowledge.spaces import writable_space
from core.knowledge.store.documents import Document
from core.reply import Part, Text
from core.text import counted

_NAMED_ONE_BY_ONE = 10
_ABOUT_KEEPING = frozenset(
    stems(
        "add attached doc document file fyi here index ingest keep learn new note read remember "
        "save store thanks updated version"
    )
)
_UNANSWERED = (
    "I did not answer your message, since it may be about that file. To ask it anyway, send it "
    "again without the file."
)
_REQUEST = re.compile(
    r"\A[\w ,]{0,40}\b(?:this|these|following|text|note|keep|remember|save|ingest):\s+", re.I
)


async def ingestion(state: State, runtime: Context) -> Update:
    call, task = runtime.context, state.assigned
    space = writable_space(call)
    library = call.services.knowledge.documents
    await call.progress("Checking the knowledge graph")
    held = await library.documents(space)
    incoming = await arrivals(call, _pasted(call, task), held)
    await library.prepare()
    call.trace.did("ingestion", "check the store's health")
    outcomes, refusals = await _ingest_each(call, space, incoming, held)
    later = _tasks_about_files(call, task) + state.tasks[1:]
    if refusals and later:
        # Without one of its files, the question would be answered from other data.
        refusals.append(_UNANSWERED)
        later = []
    if not outcomes:
        raise BadInput("\n".join(refusals))
    for refusal in refusals:
        call.trace.warn("not-ingested", refusal)
    for outcome in outcomes:
        for caution in outcome.cautions:
            call.trace.warn("left-out", caution)
    validation = [Task("validator", "")] if any(outcome.is_new for outcome in outcomes) else []
    return {"parts": _report(outcomes), "tasks": validation + later}


def _tasks_about_files(call: Call, task: Task) -> list[Task]:
    """Words that come with a file are a question about it, unless they only ask to keep it."""
    if not call.request.attachments or terms(task.text).keys() <= _ABOUT_KEEPING:
        return []
    if task.in_plain_words:
        return [replace(task, specialist="searcher")]
    call.trace.warn(
        "left-out",
        "I kept no words that came with the file. To name a file, use --name. "
        f"To ask about it, use {call.command('search')}.",
    )
    return []


def _pasted(call: Call, task: Task) -> str:
    if call.request.attachments or not task.in_plain_words:
        return task.text
    # Without a colon, there is no telling where the request ends, so all of it is kept.
    return _REQUEST.sub("", task.text) or task.text


async def _ingest_each(
    call: Call, space: str, incoming: list[Arrival], documents: list[Document]
) -> tuple[list[Outcome], list[str]]:
    held = {each.id: each for each in documents}
    outcomes: list[Outcome] = []
    refusals = []
    for number, arrival in enumerate(incoming, start=1):
        await call.progress(f"Reading file {number:,} of {len(incoming):,}")
        try:
            outcome = await ingest(call, space, arrival, list(held.values()))
        except BadInput as error:
            call.trace.failed("ingestion", f"read file {number}")
            refusals.append(str(error))
            continue
        except SourceUnavailable as error:
            if not outcomes:
                raise
            left = counted(len(incoming) - number + 1, "file")
            refusals.append(f"I stopped at {arrival.name}, with {left} to go. {error}")
            break
        held[outcome.document.id] = outcome.document
        outcomes.append(outcome)
        action = "chunk, index and link" if outcome.is_new else "skip, as a duplicate,"
        call.trace.did("ingestion", f"{action} file {number}")
    return outcomes, refusals


def _report(outcomes: list[Outcome]) -> tuple[Part, ...]:
    if len(outcomes) <= _NAMED_ONE_BY_ONE:
        return (Text("\n".join(outcome.summary for outcome in outcomes)),)
    new = [outcome.document for outcome in outcomes if outcome.is_new]
    held = contents(
        sum(d.passages for d in new), sum(d.entities for d in new), sum(d.facts for d in new)
    )
    unchanged = len(outcomes) - len(new)
    lines = [f"Added or revised {counted(len(new), 'document')}: {held}."] if new else []
    if replaced := [outcome.document.name for outcome in outcomes if outcome.replaces]:
        lines.append(f"These replace earlier versions: {', '.join(replaced)}.")
    lines += [f"Already here: {counted(unchanged, 'document')}."] if unchanged else []
    return (Text("\n".join(lines)),)
