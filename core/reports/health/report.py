"""Running the checks, and writing them up against the channel's last report."""

import asyncio
from contextlib import suppress

from core.context.documents import widest_public_view
from core.context.routing import without_standby
from core.context.run import RunContext
from core.reports.health import service
from core.reports.health.findings import HealthFinding, HealthFindings
from core.reports.health.sources import source_health
from core.types.reply import Heading, Part, Table, Text
from core.types.text import counted
from memory.records import HealthState
from memory.store import StoreUnavailable, key

_KEPT_SECONDS = 400 * 24 * 3600
_VIEWS_KEPT = 100
_LISTED = 25
_MARKS = {"down": "🔴", "problem": "🟡", "change": "🔵", "note": "•"}


async def health_report(ctx: RunContext) -> tuple[Part, ...]:
    request, own = ctx.request, HealthFindings()
    candidates = ctx.candidates() if request.source else list(ctx.usable_sources.values())
    public = [c for c in candidates if c.channel or request.source]
    views = {c: widest_public_view(ctx, c) for c in without_standby(public)}
    # A private report is the asker's own, and one on a single source has its own history.
    place = key(
        "health", request.user if ctx.audience.is_private else request.channel, request.source or ""
    )
    has_memory = await service.check_memory(ctx, own)
    last = await _last_report(ctx, place) if has_memory else None
    old = last or HealthState(at=ctx.trace.at, request_id="")

    # Across a change of rules, what is newly hidden would be reported, by name, as gone.
    seen_as = {c: f"{c.name} {view.fingerprint}" for c, view in views.items()}
    examined = await asyncio.gather(
        *(source_health(ctx, c, view, old.sources.get(seen_as[c])) for c, view in views.items())
    )
    states = {c: found for c, (_, found) in zip(views, examined, strict=True)}
    for access in (c for c in views if last and seen_as[c] not in old.sources):
        own.add("change", f"No earlier report saw {access.name} under these access rules.")
    scores = await service.check_knowledge(ctx, own, old.knowledge_quality)
    await service.check_model(ctx, own)
    usage = old.usage
    # How much the whole workspace asks is not for outsiders.
    is_inside = not request.has_outsiders
    if has_memory:
        with suppress(StoreUnavailable):
            await service.check_schedules(ctx, own, elsewhere=is_inside)
            usage = await service.check_use(ctx, own, usage) if is_inside else usage

    findings = HealthFindings()
    for each in (*(found for found, _ in examined), own):
        findings.extend(each)
    lasting = {finding.key: finding.text for finding in findings.found if finding.key}
    # What could not be looked at, as in a source that is down, is neither over nor new.
    unchecked = {name: text for name, text in old.problems.items() if name not in findings.checked}
    kept = {name: each for name, each in old.sources.items() if name not in seen_as.values()}
    kept |= {seen_as[access]: each for access, each in states.items()}
    state = HealthState(
        at=ctx.trace.at,
        request_id=request.id,
        sources=dict(list(kept.items())[-_VIEWS_KEPT:]),
        knowledge_quality=scores,
        usage=usage,
        problems=unchecked | lasting,
        before=last and last.model_copy(update={"before": None}),
    )
    with suppress(StoreUnavailable):
        await ctx.services.store.put(place, state.model_dump_json(), _KEPT_SECONDS)
    scores_now = {c.name: s.quality[-1] for c, s in states.items() if s.quality and s.is_up}
    ctx.trace.quality = {"scores": dict(scores_now)}
    return _written(ctx, findings, last, state)


async def _last_report(ctx: RunContext, place: str) -> HealthState | None:
    with suppress(StoreUnavailable):
        if stored := await ctx.services.store.get(place):
            last = HealthState.model_validate_json(stored)
            return last.before if last.request_id == ctx.request.id else last
    return None


def _written(
    ctx: RunContext, findings: HealthFindings, last: HealthState | None, state: HealthState
) -> tuple[Part, ...]:
    found = sorted(findings.found, key=lambda finding: list(_MARKS).index(finding.level))
    down = sum(finding.level == "down" for finding in found)
    problems = down + sum(finding.level == "problem" for finding in found)
    verdict = "unhealthy" if down else "needs attention" if problems else "healthy"
    ctx.trace.quality |= {"verdict": verdict, "problems": problems}
    mark = "🔴" if down else "🟡" if problems else "🟢"
    count = f": {counted(problems, 'problem')}" if problems else ""
    parts: list[Part] = [Heading(f"{mark} {verdict.capitalize()}{count}")]

    before = last.problems if last else {}
    news = [_line(f) for f in found if f.level != "note" and f.key not in before]
    news += [f"🟢 Over: {text}" for name, text in before.items() if name not in state.problems]
    if last is None:
        lead = "There is no earlier report here to compare with."
    else:
        when = f"the last report ({last.at.astimezone(ctx.timezone):%a %Y-%m-%d %H:%M})"
        lead = f"Since {when}:" if news else f"Nothing has changed since {when}."
    parts.append(_listing(lead, news))
    if still := [_line(finding) for finding in found if finding.key in before]:
        parts.append(_listing("As before:", still))
    parts.append(Table(("part", "status"), tuple(findings.status)))
    if notes := [finding.text for finding in found if finding.level == "note"]:
        parts.append(Text("\n".join(notes)))
    return tuple(parts)


def _line(finding: HealthFinding) -> str:
    return f"{_MARKS[finding.level]} {finding.text}"


def _listing(lead: str, lines: list[str]) -> Text:
    more = [f"And {len(lines) - _LISTED:,} more."] if len(lines) > _LISTED else []
    return Text("\n".join([lead, *lines[:_LISTED], *more]))
