"""`threadquery load northwind`."""

from dataclasses import replace
from pathlib import Path

from bot.settings import Settings
from bot.settings.urls import checked_url
from bot.source_setup import embedded_graph
from core.demo import builtin
from core.demo.graph_writer import write_graph
from core.demo.northwind import read_northwind
from core.errors import BadInput
from core.graphs.address import BOLT_SCHEMES, BoltAddress
from core.text import counted


async def load_northwind(settings: Settings, folder: Path, into: str | None) -> str:
    """Returns what to tell the person."""
    address = _target(settings, into) if into else None
    graph = read_northwind(folder)
    if address:
        await write_graph(graph, address)
        where = address.uri
    else:
        embedded = embedded_graph(settings)
        try:
            await builtin.load_northwind(graph, embedded)
        finally:
            await embedded.close()
        where = "the embedded graph, as the source northwind"
    counts = ", ".join(f"{count:,} {name}" for name, count in graph.counts().items())
    mended = f"\nRejoined {counted(graph.rejoined, 'row')} that an unquoted comma had split."
    return f"Northwind is in {where}: {counts}.{mended if graph.rejoined else ''}"


def _target(settings: Settings, url: str) -> BoltAddress:
    """A URL without a password borrows the login of the configured source on that server."""
    try:
        address = BoltAddress.from_url(checked_url(url, BOLT_SCHEMES))
    except ValueError as error:
        raise BadInput(f"--into: {error}.") from None
    graphs = (s.url for s in settings.sources.values() if s.is_graph)
    for known in map(BoltAddress.from_url, graphs):
        if address.password is None and known.uri == address.uri:
            return replace(known, database=address.database or known.database)
    return address
