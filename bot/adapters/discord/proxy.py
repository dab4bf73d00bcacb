"""Connections to Discord that honour HTTPS_PROXY and NO_PROXY."""

from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.connector import Connection
from aiohttp.tracing import Trace
from yarl import URL

from core.errors import SettingsError


class ProxyConnector(aiohttp.TCPConnector):
    """Chooses the proxy for each request by its host.

    discord.py's own `proxy` option holds for every host alike and misses partial webhooks.
    aiohttp's `trust_env` does not apply HTTPS_PROXY to the gateway's `wss` address.
    """

    def __init__(self) -> None:
        # As in discord.py, whose rate limiter bounds the number of connections.
        super().__init__(limit=0)

    async def connect(
        self,
        req: aiohttp.ClientRequest,
        traces: list[Trace],
        timeout: aiohttp.ClientTimeout,  # noqa: ASYNC109
    ) -> Connection:
        address = getproxies().get("https")
        if address and req.is_ssl() and not proxy_bypass(f"{req.host}:{req.port}"):
            req.update_proxy(_proxy_url(address), None, None)
        return await super().connect(req, traces, timeout)


def _proxy_url(address: str) -> URL:
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        if url.host and url.scheme in ("http", "https"):
            return url
    # The value is not repeated, because it may hold a password.
    raise SettingsError(
        "HTTPS_PROXY is not the address of an HTTP proxy, so Discord cannot be reached. Write it "
        "as http://host:port, or add discord.com,discord.gg,discordapp.com,discordapp.net to "
        "NO_PROXY."
    )
