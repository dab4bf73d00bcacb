"""Proposes missing relations, and passes them on to be written up."""

from core.agent.state import Context, State, Update
from core.agent.tasks import Task
from core.knowledge.proposing import gaps_in_knowledge, gaps_in_source
from core.knowledge.subjects import subject_in
from core.text import counted


async def gap_finder(state: State, runtime: Context) -> Update:
    call, task = runtime.context, state.assigned
    await call.progress("Looking for missing relations")
    subject = await subject_in(call, task.text, graphs_only=True)
    is_exact = not task.in_plain_words
    found = [
        await gaps_in_source(call, c, subject.rest, is_exact=is_exact) for c in subject.sources
    ]
    found = found or [await gaps_in_knowledge(call, subject.rest, is_exact=is_exact)]
    gaps = [gap for each in found for gap in each.gaps]
    edges = sum(each.edges for each in found)
    call.trace.did(
        "gap_finder", f"weigh {counted(edges, 'relation')}: {counted(len(gaps), 'proposal')}"
    )
    call.trace.quality = {
        "relations": edges,
        "proposals": len(gaps),
        "best_score": round(max((gap.proposal.score for gap in gaps), default=0), 4),
        "sampled": any(each.sampled for each in found),
    }
    return {"gaps": found, "tasks": [Task("synthesis", task.text)]}
