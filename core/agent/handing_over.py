"""From the orchestrator or the analyst to another specialist."""

from collections.abc import Sequence

from core.agent.conversation import remark_in
from core.agent.state import State, Update
from core.agent.tasks import INTENTS, Task, task_in
from core.call import Call
from core.knowledge.search.background import background_for


def hand_over(call: Call, task: Task, why: str, later: Sequence[Task] = ()) -> Update:
    trace = call.trace
    trace.intent, trace.origin = INTENTS[task.specialist], None
    # Whatever a model was shown on the way, the specialist starts with none of it.
    if trace.private and not trace.warnings:
        trace.private, trace.plan, trace.relevant, trace.scopes = False, [], [], {}
    trace.did("orchestrator", f"send to {task.specialist}: {why}")
    return {"tasks": [task, *later], "steps": []}


async def without_a_query(call: Call, state: State, reply: str) -> Update | None:
    """What a model's reply that holds no query calls for. None if it calls for nothing."""
    remark = remark_in(reply)
    # A report's own question, or a later step, is for the analyst alone.
    if call.converses and not state.done:
        if task := task_in(reply, state.question):
            return hand_over(call, task, "the model chose it")
        if remark != "small_talk":
            found = state.background
            if await background_for(call, state.question) if found is None else found:
                task = Task("searcher", state.question, in_plain_words=True)
                return hand_over(call, task, "no source has the answer, and a document may")
    return {"remark": remark} if remark else None
