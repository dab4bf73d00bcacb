"""A schedule or watch asked for in plain words: the model proposes, and a person confirms."""

from core.agent.state import ScheduleProposal
from core.commands.runs import last_answer
from core.context.run import RunContext
from core.reports.change.periods import direction_in
from core.schedules.phrases import EXAMPLES, split_timing
from core.schedules.thresholds import in_words, split_threshold
from core.types.errors import BadInput
from core.types.reply import Choices, Part
from core.types.text import shorten

REPEATABLE = ("query", "own query", "verify", "health", "report")


async def propose(ctx: RunContext, proposal: ScheduleProposal) -> tuple[Part, ...]:
    """The one choice is the command that does it, which a press or a "yes" sends."""
    ctx.trace.intent, ctx.trace.origin = "proposal", None
    ctx.audience.use_query(f"{proposal.question} {proposal.when}", channel_gets_same=True)
    what = subject = proposal.question
    if not what:
        run = await last_answer(ctx, REPEATABLE)
        if run is None or run.origin is None:
            raise BadInput("There is no answer here to repeat. Ask the question first.")
        # By its id, since another answer may come before the "yes".
        what, subject = run.id, run.origin.subject or "the health report"
    command, about = ctx.command(proposal.command), f"“{shorten(subject, 150)}”"
    if proposal.command == "watch" and proposal.when.casefold().startswith("unusual"):
        only = {-1: " --only drops", 0: "", 1: " --only rises"}[direction_in(proposal.when)]
        question = f"Shall I learn what is usual for {about}, and alert you here when it is not?"
        ctx.trace.did("analyst", "propose a watch")
        return (
            Choices(f"{question} Say yes, or send this:", (f"{command} unusual {what}{only}",)),
        )
    if proposal.command == "watch":
        limit, rest = split_threshold(f"it {proposal.when}")
        if limit is None or rest.strip() != "it":
            raise BadInput(f"Say at what value to alert, as in: {command} this below 100")
        question = f"Shall I check {about}, and alert you when {in_words(limit)}?"
    else:
        timing, rest = split_timing(proposal.when, ctx.timezone)
        if timing is None or rest:
            raise BadInput(f"Say when, like {EXAMPLES}, as in: {command} this every Monday at 9:00")
        question = f"Shall I post {about} here {timing}?"
    ctx.trace.did("analyst", f"propose a {proposal.command}")
    return (Choices(f"{question} Say yes, or send this:", (f"{command} {what} {proposal.when}",)),)
