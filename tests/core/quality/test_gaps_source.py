import asyncio
from uuid import uuid4

import pytest

from core.quality.gaps.ranking import Proposal, propose
from core.quality.gaps.source import creating_cypher, is_stated, read_graph
from core.sources.bolt.address import BoltAddress
from core.sources.cypher.source import CypherSource
from core.types.errors import AccessDenied
from core.types.options import Limits
from core.types.visibility import Grant, Visibility
from tests.support.graphs import run_cypher
from tests.support.servers import server_url

ODD_NAME = 'O\'Neil \\u0027 "x" `y`\n}) é\\'
LABELS = ("GapPerson", "Gap Tool", "GapBadge", "GapSecret", "GapGuest")
NAMES = (*LABELS, "GAP USES", "GAP_HOLDS", "GAP_VISITS")
OURS = Visibility.of(Grant(only=frozenset(NAMES)))
GRAPH = """
CREATE (a:GapPerson {id: 1, name: 'Ada'}), (b:GapPerson {id: 2, name: 'Bo'}),
  (c:GapPerson {id: 3, name: 'Bo'}),
  (x:`Gap Tool` {title: 'Go'}), (y:`Gap Tool` {title: 'Zig'}), (z:`Gap Tool` {title: $odd}),
  (m:GapBadge {shipName: 'same'}), (n:GapBadge {shipName: 'same'}),
  (s:GapGuest:GapSecret {name: 'Spy'}),
  (a)-[:`GAP USES`]->(x), (a)-[:`GAP USES`]->(x), (a)-[:`GAP USES`]->(y), (a)-[:`GAP USES`]->(z),
  (b)-[:`GAP USES`]->(x), (b)-[:`GAP USES`]->(y), (b)-[:`GAP USES`]->(z),
  (c)-[:`GAP USES`]->(x), (c)-[:`GAP USES`]->(y),
  (a)-[:GAP_HOLDS]->(m), (b)-[:GAP_HOLDS]->(n), (s)-[:GAP_VISITS]->(a)
"""


@pytest.fixture(scope="module", params=["neo4j", "embedded"])
def addresses(request):
    """A reader's and a writer's."""
    if request.param == "embedded":
        embedded = request.getfixturevalue("embedded_graph")
        database = f"gaps{uuid4().hex[:8]}"
        writer = asyncio.run(embedded.writer(database))
        reader = asyncio.run(embedded.reader(database))
    else:
        reader = writer = BoltAddress.from_url(server_url("neo4j"))
    asyncio.run(run_cypher(writer, GRAPH, odd=ODD_NAME))
    yield reader, writer
    for label in LABELS:
        asyncio.run(run_cypher(writer, f"MATCH (n:`{label}`) DETACH DELETE n"))


@pytest.fixture
async def source(addresses):
    async def locate():
        return addresses[0]

    opened = CypherSource("graph", locate, Limits(rows=3))
    yield opened
    await opened.close()


async def read(source, visibility=OURS, most_edges=100):
    return await read_graph(source, await source.schema(visibility), visibility, most_edges)


async def test_every_edge_is_read_once_past_the_cap_on_rows_and_a_sample_says_so(source):
    graph = await read(source)
    assert (len(graph.edges), len(set(graph.edges)), graph.sampled) == (11, 11, False)
    assert sorted(graph.nodes.values()) == [
        *[("Ada", "GapPerson"), ("Bo", "GapPerson"), ("Bo", "GapPerson")],
        *[("GapBadge same", "GapBadge")] * 2,
        *[("Go", "Gap Tool"), (ODD_NAME, "Gap Tool"), ("Spy", "GapGuest"), ("Zig", "Gap Tool")],
    ]
    assert not (await read(source, most_edges=11)).sampled
    sample = await read(source, most_edges=8)
    assert (len(sample.edges), sample.sampled) == (8, True)
    assert {edge.relation for edge in sample.edges} == {"GAP USES", "GAP_HOLDS", "GAP_VISITS"}


async def test_what_is_hidden_is_not_read(source):
    graph = await read(source, OURS & Visibility.hiding("GapPerson.name", "GapBadge", "GapSecret"))
    assert {node.name for node in graph.nodes.values()} == {
        *("GapPerson 1", "GapPerson 2", "GapPerson 3", "Go", "Zig", ODD_NAME)
    }
    assert graph.sampled
    with pytest.raises(AccessDenied):
        await read(source, OURS & Visibility.hiding("GapSecret", "GapBadge", "Gap Tool"))


async def test_the_offered_cypher_creates_exactly_the_proposed_edge(source, addresses):
    graph, schema = await read(source), await source.schema(OURS)
    [found] = propose(graph, 1)
    badge = next(edge.end for edge in graph.edges if edge.relation == "GAP_HOLDS")
    keyless = Proposal(found.start, "GAP_HOLDS", badge, 1, "similarity", "", ())
    texts = [await creating_cypher(p, graph, source, schema, OURS) for p in (found, keyless)]
    assert texts[0].startswith("MATCH (a:GapPerson {id: 3})\nMATCH (b:`Gap Tool` {title: 'O\\'Neil")
    assert "elementId(b)" in texts[1]
    assert not await is_stated(found, graph, source, OURS)
    try:
        for text in texts * 2:
            await run_cypher(addresses[1], text)
        added = set((await read(source)).edges) - set(graph.edges)
        assert {edge[:3] for edge in added} == {
            (p.start, p.relation, p.end) for p in (found, keyless)
        }
        assert await is_stated(found, graph, source, OURS)
    finally:
        removal = "MATCH (:GapPerson {id: 3})-[r]->(b) WHERE b:GapBadge OR b.title = $odd DELETE r"
        await run_cypher(addresses[1], removal, odd=ODD_NAME)


async def test_pages_that_shift_make_a_sample(source, monkeypatch):
    query = source.query

    async def shifted(text, visibility, parameters=None):
        if parameters and parameters.get("skip"):
            parameters = {**parameters, "skip": parameters["skip"] + 3}
        return await query(text, visibility, parameters)

    monkeypatch.setattr(source, "query", shifted)
    assert (await read(source)).sampled
