"""Proposed relations, written up."""

from collections.abc import Sequence

from core.call import Call
from core.knowledge.proposing import Gap, Gaps
from core.reply import Heading, Notice, Part, Query, Table, Text
from core.reports.files import report_file
from core.reports.quality import KNOWLEDGE_GRAPH
from core.text import counted

_LISTED = 8
_OFFERED = 3


def gaps_report(call: Call, found: Sequence[Gaps]) -> list[Part]:
    brief = [part for each in found for part in _brief(call, each)]
    if not any(each.gaps for each in found):
        return brief
    whole = [part for each in found for part in _whole(call, each)]
    names = " and ".join(each.source or KNOWLEDGE_GRAPH for each in found)
    return [*brief, report_file(f"Missing relations in {names}", whole)]


def _brief(call: Call, found: Gaps) -> list[Part]:
    parts = _opening(found, found.gaps[:_LISTED])
    if len(found.gaps) > _LISTED:
        parts.append(Text(f"These are the best {_LISTED}. The report has all {len(found.gaps)}."))
    parts += _next_step(call, found)
    if found.source:
        parts += [Query(gap.cypher, "cypher", found.source) for gap in found.gaps[:_OFFERED]]
    return parts


def _whole(call: Call, found: Gaps) -> list[Part]:
    parts = [*_opening(found, found.gaps), *_next_step(call, found)]
    for gap in found.gaps if found.source else ():
        parts += [Heading(_fact(gap)), Text(gap.proposal.evidence)]
        parts += [Query(gap.cypher, "cypher", found.source or "")]
    return parts


def _opening(found: Gaps, listed: Sequence[Gap]) -> list[Part]:
    among = f"the {counted(found.edges, 'relation')} in {found.source or KNOWLEDGE_GRAPH}"
    if not found.gaps:
        lead = f"Nothing among {among} points to a missing one."
    else:
        lead = f"From {among} I propose {len(found.gaps)} more. They are guesses, and not facts."
    parts: list[Part] = [Text(lead)]
    if listed:
        skipped = 1 if found.source else 0
        rows = ((g.id, _fact(g), round(g.proposal.score, 2), g.proposal.evidence) for g in listed)
        headers = ("id", "proposal", "score", "evidence")
        parts.append(Table(headers[skipped:], tuple(row[skipped:] for row in rows)))
    if found.sampled:
        parts.append(Notice("That is a sample of the graph (knowledge.graph_edges).", "warning"))
    return parts


def _next_step(call: Call, found: Gaps) -> list[Part]:
    if not found.gaps:
        return []
    if found.source:
        return [Text(f"I never write to {found.source}. To add one, run its Cypher yourself.")]
    gaps = call.command("gaps --shared" if "shared" in call.options else "gaps")
    return [Text(f"An admin can say {gaps} accept ID or {gaps} reject ID, and undo either.")]


def _fact(gap: Gap) -> str:
    return f"{gap.subject} → {gap.proposal.relation} → {gap.object}"
