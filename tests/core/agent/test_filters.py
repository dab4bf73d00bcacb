import pytest

from core.agent.sentence import filters_of


@pytest.mark.parametrize(
    ("dialect", "query", "filters"),
    [
        ("sqlite", "SELECT * FROM c WHERE city = 'Atlantis' ORDER BY 1", ["city = 'Atlantis'"]),
        ("postgres", "SELECT a FROM c WHERE a = :who", ["a = :who"]),
        ("mysql", "SELECT a FROM c GROUP BY a HAVING COUNT(*) > 9", ["COUNT(*) > 9"]),
        ("sqlite", "SELECT a FROM c", []),
        ("cypher", "MATCH (c:C {city: 'Atlantis'}) RETURN c{.name}", ["city: 'Atlantis'"]),
        ("cypher", "MATCH (c) WHERE c.a STARTS WITH 'x' RETURN c", ["c.a STARTS WITH 'x'"]),
    ],
)
def test_the_conditions_are_found(dialect, query, filters):
    assert filters_of(query, dialect) == filters
