"""One test, because loading the demo's graph takes ten seconds."""

import pytest

from tests.support.harness import rows_of
from tests.support.model_fake import cypher, sql

pytestmark = pytest.mark.slow


async def test_the_demo_answers_from_its_tables_and_from_its_graph(start, model):
    ask = await start(model=model)

    # A reply in Cypher goes to the graph, and an arrow against it is turned.
    model.says(cypher("MATCH (c:Category)-[:PART_OF]->(p:Product) RETURN count(p)"))
    from_graph = await ask("Count the goods that have a kind")
    from_tables = await ask("/query SELECT count(*) FROM products")
    [(graph_query, _)], [(table_query, _)] = from_graph.results, from_tables.results
    assert (graph_query.source, table_query.source) == ("demo_graph", "demo")
    assert "<-[:PART_OF]-" in graph_query.text
    assert rows_of(from_graph) == rows_of(from_tables)

    # A query in place of the sentence is a further step, and steps are bounded.
    more = (sql(f"SELECT count(*) + {n} FROM products") for n in range(1, 9))
    model.says(cypher("MATCH (s:Supplier) RETURN count(s) AS suppliers"), *more)
    answer = await ask("Count the suppliers, and then some", channel="slack:C2")
    assert [query.source for query, _ in answer.results] == ["demo_graph", "demo", "demo"]
