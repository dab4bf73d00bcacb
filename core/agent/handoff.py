"""From the orchestrator or the analyst to another specialist."""

from collections.abc import Sequence

from core.agent.conversation import remark_in
from core.agent.state import State, Update
from core.agent.tasks import INTENTS, Task, task_in
from core.context.documents import background_for
from core.context.run import RunContext


def hand_over(ctx: RunContext, task: Task, why: str, later: Sequence[Task] = ()) -> Update:
    trace = ctx.trace
    trace.intent, trace.origin = INTENTS[task.specialist], None
    # The specialist uses nothing that the model was shown, so the record need not be restricted.
    if ctx.audience.has_wider_view:
        trace.plan, trace.relevant, trace.scopes = [], [], {}
    trace.did("orchestrator", f"send to {task.specialist}: {why}")
    return {"tasks": [task, *later], "steps": []}


async def without_a_query(ctx: RunContext, state: State, reply: str) -> Update | None:
    """What a model's reply that holds no query calls for. None if it calls for nothing."""
    remark = remark_in(reply)
    # A report's own question, or a later step, is for the analyst alone.
    if ctx.converses and not state.done:
        # What a tool returned must not be able to start other work.
        if not state.looks and (task := task_in(reply, state.question)):
            return hand_over(ctx, task, "the model chose it")
        if remark != "small_talk":
            found = state.background
            if await background_for(ctx, state.question) if found is None else found:
                task = Task("searcher", state.question, in_plain_words=True)
                return hand_over(ctx, task, "no source has the answer, and a document may")
    return {"remark": remark} if remark else None
