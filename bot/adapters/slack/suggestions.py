"""The questions that the assistant pane suggests when someone opens it."""

from cachetools import TTLCache

from bot.adapters.slack.allowances import Rejections
from bot.adapters.slack.api import CallFailed, Payload, Workspace, calling_slack
from bot.adapters.slack.audience import SlackAudiences
from bot.queue.submit import RequestQueue
from core.types.request import Request
from core.types.text import printable, shorten

_SET_PROMPTS = "assistant.threads.setSuggestedPrompts"
_PROMPTS = 4
_TITLE_CHARACTERS = 75
# Slack reports each look at the conversation.
_FRESH_SECONDS = 300


class Suggestions:
    """Offers each person the questions that they may ask in a direct message."""

    def __init__(
        self,
        workspace: Workspace,
        audiences: SlackAudiences,
        rejections: Rejections,
        queue: RequestQueue,
    ) -> None:
        self._workspace = workspace
        self._audiences = audiences
        self._rejections = rejections
        self._queue = queue
        self._fresh: TTLCache[tuple[str, str | None], bool] = TTLCache(10_000, _FRESH_SECONDS)

    async def offer(self, event: Payload) -> None:
        # An app with `assistant_view` in its manifest has prompts for each thread. One with
        # `agent_view` has them for the conversation, and Slack ignores a call that names a thread.
        thread = event.get("assistant_thread") or {}
        user = thread.get("user_id") or event["user"]
        channel, thread_ts = thread.get("channel_id") or event["channel"], thread.get("thread_ts")
        if (
            (channel, thread_ts) in self._fresh
            or not self._workspace.has_scope("assistant:write")
            or self._rejections.has(_SET_PROMPTS, channel)
        ):
            return
        self._fresh[channel, thread_ts] = True
        prompts = await self._prompts(f"slack:{user}")
        try:
            with calling_slack():
                await self._workspace.client.assistant_threads_setSuggestedPrompts(
                    channel_id=channel, thread_ts=thread_ts, prompts=prompts
                )
        except CallFailed as failure:
            self._fresh.pop((channel, thread_ts), None)
            self._rejections.note(_SET_PROMPTS, channel, failure)

    async def _prompts(self, user: str) -> list[dict[str, str]]:
        prefix = self._workspace.command_prefix
        request = Request(text="", channel=user, user=user, command_prefix=prefix)
        questions = await self._queue.suggestions(await self._audiences.checked(request))
        prompts = [
            {"title": shorten(text.removeprefix(prefix), _TITLE_CHARACTERS), "message": text}
            for text in map(printable, questions)
        ]
        return [*prompts, {"title": "What can you do?", "message": f"{prefix}help"}][:_PROMPTS]


def opens_pane(event: Payload) -> bool:
    return event["type"] == "assistant_thread_started" or (
        event["type"] == "app_home_opened" and event.get("tab") == "messages"
    )
