"""A graph that is a source: it is never the knowledge graph, and its records can be searched."""

import pytest

from core.demo.builtin import NORTHWIND_CONTEXT
from core.documents.store import graph
from core.sources.bolt.address import BoltAddress
from core.types.errors import SettingsError
from tests.support.graphs import run_cypher
from tests.support.harness import rows_of, text_of
from tests.support.servers import server_url


@pytest.mark.parametrize(
    "store", ["neo4j://localhost:{}", "bolt://other:secret@127.0.0.1:{}/neo4j", "bolt://[::1]:{}"]
)
async def test_a_source_is_refused_as_the_knowledge_graph(start, dead_port, store):
    with pytest.raises(SettingsError, match="same database as the source neo4j"):
        await start(
            NEO4J_URI=f"neo4j://127.0.0.1:{dead_port}", KNOWLEDGE_URL=store.format(dead_port)
        )


async def test_it_is_recognised_under_another_address(monkeypatch):
    source, store = (BoltAddress.from_url(server_url(name)) for name in ("neo4j", "knowledge"))
    monkeypatch.setattr("core.documents.store.graph._location", lambda _: object())
    await graph.check_apart(store, {"crm": source})
    with pytest.raises(SettingsError, match="crm"):
        await graph.check_apart(source, {"crm": source})


async def test_a_store_that_is_down_is_named_and_questions_go_on(start, shop_url, dead_port, model):
    url = f"bolt://neo4j:hunter2@127.0.0.1:{dead_port}"
    ask = await start(DATABASE_URL=shop_url, KNOWLEDGE_URL=url, model=model)
    assert "knowledge graph cannot be reached" in (await ask("/ingest a short note")).run.error
    model.says("SELECT COUNT(*) FROM customer")
    answer = await ask("how many customers?")
    assert rows_of(answer) == [[3]]
    assert "I did not consult the documents" in text_of(answer)


async def test_northwinds_products_are_found_by_description(
    start, embedder, northwind_address, embedded_graph, tmp_path
):
    if northwind_address.engine == "neo4j":
        source = f'url = "{server_url("neo4j")}"\ncontext = "{NORTHWIND_CONTEXT}"'
        ask = await start(f"[sources.northwind]\n{source}", KNOWLEDGE_URL=server_url("knowledge"))
    else:
        (tmp_path / "home").mkdir()
        (tmp_path / "home/graph").symlink_to(embedded_graph.folder)
        ask = await start()
    found = await ask("/search northwind: fiery pepper sauce")
    assert rows_of(found)[0][:3] == ["65", "Louisiana Fiery Hot Pepper Sauce", "Condiments"]


async def test_a_sources_own_vector_index(start, embedder, tmp_path):
    # The server that holds Northwind must hold nothing else, so the other one stands in.
    url = server_url("knowledge")
    address, dishes = BoltAddress.from_url(url), {"Red Paste": "chilli stew", "Oat Milk": "mild"}
    vectors = (await embedder.embed(list(dishes.values()))).tolist()
    rows = [{"name": name, "embedding": v} for name, v in zip(dishes, vectors, strict=True)]
    await run_cypher(address, "UNWIND $rows AS row CREATE (d:Dish) SET d = row", rows=rows)
    await run_cypher(
        address,
        "CREATE VECTOR INDEX dishes IF NOT EXISTS FOR (d:Dish) ON d.embedding "
        "OPTIONS {indexConfig: {`vector.dimensions`: 256, `vector.similarity_function`: 'cosine'}}",
    )
    try:
        await run_cypher(address, "CALL db.awaitIndexes()")
        (tmp_path / "menu.yaml").write_text("search:\n  dishes:\n    vector_index: dishes")
        source = f'open = ["menu"]\n[sources.menu]\nurl = "{url}"\ncontext = "menu.yaml"\n'
        ask = await start(source + '[channels."slack:C2"]\nhidden = ["menu.Dish.name"]')
        assert rows_of(await ask("/search spicy stew")) == [["Red Paste"]]
        assert "Red Paste" not in text_of(await ask("/search spicy stew", channel="slack:C2"))
        embedder.dimensions = 128
        assert "my embedding model (words, 128 numbers)" in text_of(await ask("/search spicy"))
    finally:
        await run_cypher(address, "DROP INDEX dishes")
        await run_cypher(address, "MATCH (d:Dish) DELETE d")
