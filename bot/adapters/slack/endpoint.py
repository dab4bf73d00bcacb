"""The address that Slack calls in HTTP mode."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.async_app import AsyncApp


def slack_router(app: AsyncApp, is_connected: Callable[[], bool]) -> APIRouter:
    router = APIRouter()
    handler = AsyncSlackRequestHandler(app)

    @router.post("/slack/events", include_in_schema=False)
    async def receive(request: Request) -> Response:
        if not is_connected():
            # Slack sends the event again.
            return Response(status_code=503)
        try:
            return await handler.handle(request)
        except (ValueError, AttributeError, TypeError):
            # Bolt parses a body before it checks the signature, so anyone can cause these.
            return Response(status_code=400)

    return router
