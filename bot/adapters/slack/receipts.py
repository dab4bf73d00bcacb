"""Notes of what was posted, by which any process can delete it."""

from collections.abc import Sequence

from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.outlet import DeliveryError

_GONE_ALREADY = {"message_not_found", "file_not_found", "file_deleted"}


def message_receipt(channel: str, ts: str) -> str:
    return f"message:{channel}:{ts}"


def file_receipt(file_id: str) -> str:
    return f"file:{file_id}"


async def retract(client: AsyncWebClient, receipts: Sequence[str]) -> None:
    """What Slack refuses to delete does not keep the rest from going."""
    refusals = []
    # The first message holds the thread, and would leave a stub if it went before its replies.
    for receipt in reversed(receipts):
        try:
            await _delete(client, receipt)
        except CallFailed as failure:
            if failure.code not in _GONE_ALREADY:
                refusals.append(failure.code)
    if refusals:
        causes = ", ".join(sorted(set(refusals)))
        raise DeliveryError(
            f"Slack kept {len(refusals)} of its {len(receipts)} messages and files ({causes})"
        )


async def _delete(client: AsyncWebClient, receipt: str) -> None:
    with calling_slack():
        match receipt.split(":"):
            case ["message", channel, ts]:
                await client.chat_delete(channel=channel, ts=ts)
            case ["file", file_id]:
                await client.files_delete(file=file_id)
