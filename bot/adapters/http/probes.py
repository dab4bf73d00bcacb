"""Liveness, readiness, health and metrics, which a worker serves too."""

from fastapi import APIRouter, Request, Response

from bot.adapters.http.agents import BEARER
from bot.adapters.http.callers import request_from
from bot.adapters.http.guard import is_admitted
from bot.adapters.http.models import Health
from bot.app import App
from bot.metrics import exposition
from bot.platforms import Platforms
from core.call import Call


def probes_router(app: App, platforms: Platforms | None) -> APIRouter:
    router = APIRouter(tags=["operations"])

    async def why_not_ready() -> str | None:
        return await app.jobs.problem() or (platforms.start_problem() if platforms else None)

    def state(problem: str | None) -> Health:
        # A connection that drops later leaves the process ready. Otherwise an outage of Slack
        # would take every replica away from its HTTP callers.
        if problem := problem or (platforms.connection_problem() if platforms else None):
            return Health(status="degraded", problem=app.services.redact(problem))
        return Health(status="ok")

    @router.get("/healthz", response_model_exclude_none=True)
    async def live() -> Health:
        """The process responds. Nothing else is checked."""
        return Health(status="ok")

    @router.get("/readyz", response_model_exclude_none=True, responses={503: {"model": Health}})
    async def ready(response: Response) -> Health:
        """503, with the reason, while the store is down or the process is starting or stopping."""
        problem = await why_not_ready()
        response.status_code = 503 if problem else 200
        return state(problem)

    @router.get("/agents/health", dependencies=[BEARER])
    async def health(request: Request) -> Health:
        """As /readyz, but always a 200. To try the sources and the model, run `/health`."""
        sources = list(Call(request_from(None), app.services).clearances)
        shown = sources if is_admitted(request) else None
        return state(await why_not_ready()).model_copy(update={"sources": shown})

    @router.get("/metrics", dependencies=[BEARER], response_class=Response)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        body, content_type = await exposition(app.jobs)
        return Response(body, media_type=content_type)

    return router
