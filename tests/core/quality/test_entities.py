import random
from itertools import pairwise
from uuid import uuid4

import pytest

from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.quality.assessment import Defect, assessed
from core.quality.entities import assess_knowledge
from core.quality.spellings import alike
from core.sources.bolt.address import BoltAddress
from tests.support.graphs import run_cypher
from tests.support.servers import server_url


def sound():
    nodes = {f"p{at}": SnapshotNode(f"Plant {at}", "site") for at in range(20)}
    nodes["acme"] = SnapshotNode("Acme Freight", "company")
    edges = [SnapshotEdge("acme", "supplies", f"p{at}", "one") for at in range(20)]
    # A second passage that agrees, and another relation between the same two.
    edges += [
        SnapshotEdge("acme", "supplies", "p0", "two"),
        SnapshotEdge("acme", "owns", "p0", "one"),
    ]
    return GraphSnapshot(nodes, edges)


def flawed():
    graph = sound()
    graph.nodes.update(typo=SnapshotNode("Acme Frieght", "company"), lone=SnapshotNode("O'Hare"))
    graph.edges.extend(
        [
            SnapshotEdge("typo", "owns", "typo", "one"),
            SnapshotEdge("acme", "supplies", "p1", "one"),
            SnapshotEdge("acme", "Supply", "p2", "two"),
            SnapshotEdge("p3", "supplies", "p4", "one"),
        ]
    )
    return graph


def test_a_sound_graph_scores_one():
    assessment = assess_knowledge(sound(), "ab")
    assert (assessment.defects, assessment.overall_health) == ((), 1)
    assert (assessment.examined, len(assessment.scores)) == ("21 entities, 22 relations", 6)


def test_planted_defects_are_found():
    defects = assess_knowledge(flawed(), "ab").defects
    assert {(d.kind, d.count, *d.examples) for d in defects} == {
        ("orphans", 1, "O'Hare"),
        ("missing-properties", 1, "O'Hare"),
        ("likely-duplicates", 1, "Acme Freight / Acme Frieght"),
        ("self-loops", 1, "Acme Frieght → owns → Acme Frieght"),
        ("parallel-edges", 1, "Acme Freight → supplies → Plant 1"),
        ("parallel-edges", 1, "Acme Freight → Supply / supplies → Plant 2"),
        ("mixed-types", 1, "Plant 3 → supplies → Plant 4 (site, not company)"),
    }


def test_an_empty_graph_has_no_scores_and_a_sample_has_no_orphans():
    assert assess_knowledge(GraphSnapshot({}, []), "ab").scores == {}
    assessment = assess_knowledge(GraphSnapshot(flawed().nodes, flawed().edges, sampled=True), "ab")
    assert "orphans" not in assessment.scores
    assert all([assessment.sampled, assessment.skipped])


@pytest.mark.parametrize("engine", ["neo4j", "embedded"])
async def test_each_query_lists_the_offenders_of_its_own_space(engine, request):
    graph, spaces = flawed(), [uuid4().hex, uuid4().hex]
    if engine == "neo4j":
        address = BoltAddress.from_url(server_url("neo4j"))
    else:
        address = await request.getfixturevalue("embedded_graph").writer(f"quality{spaces[0][:8]}")
    try:
        await run_cypher(
            address,
            "UNWIND $spaces AS space UNWIND $nodes AS n "
            "CREATE (:Entity {space: space, id: n[0], name: n[1], type: n[2]})",
            spaces=spaces,
            nodes=[[key, *node] for key, node in graph.nodes.items()],
        )
        await run_cypher(
            address,
            "UNWIND $spaces AS space UNWIND $edges AS e "
            "MATCH (a:Entity {space: space, id: e[0]}), (b:Entity {space: space, id: e[2]}) "
            "CREATE (a)-[:RELATES {relation: e[1], passage: e[3]}]->(b)",
            spaces=spaces,
            edges=[list(edge) for edge in graph.edges],
        )
        for defect in assess_knowledge(graph, spaces[0]).defects:
            rows = await run_cypher(address, defect.query)
            assert len(rows) == (2 if defect.kind == "likely-duplicates" else 1), defect
            assert all(row[0] in defect.examples[0] for row in rows)
    finally:
        removal = "MATCH (n:Entity) WHERE n.space IN $spaces DETACH DELETE n"
        await run_cypher(address, removal, spaces=spaces)


@pytest.mark.parametrize(
    "pair",
    [
        "Microsoft|Microsft",
        "Jon Smith|John Smith",
        "Smith, John|John Smith",
        "battery|Batteries",
        "movie|movies",
        "cache|caches",
        "warehouse 7|Warehuose 7",
        "data base|database",
        "WHO|World Health Organization",
        "U.S.A.|United States of America",
    ],
)
def test_likely_duplicates(pair):
    assert alike([SnapshotNode(name) for name in pair.split("|")], acronyms=True) == [[0, 1]]


@pytest.mark.parametrize(
    "names",
    [
        "Plant 1|Plant 2|Plant 12|Plant 1.2|node_123|node_132",
        "Hall 1 Bay 2|Hall 2 Bay 1",
        "Henry VII|Henry VIII|Vitamin A|Vitamin B|C|C++|C#",
        "Iceland|Ireland|Gambia|Zambia|Austria|Australia|Iran|Iraq|employer|employee",
        "Paris to Rome|Rome to Paris",
        "ABC|Acme Bread Company|Alpha Beta Centre",
        "!|?|",
    ],
)
def test_names_that_only_look_alike(names):
    assert alike([SnapshotNode(name) for name in names.split("|")], acronyms=True) == []


def test_different_types_keep_names_apart():
    assert alike([SnapshotNode("Apple", "company"), SnapshotNode("apples", "fruit")]) == []


def test_health_falls_with_each_offender_and_visibly_with_the_first():
    chance = random.Random(1)
    counts, healths = {}, [1]
    for _ in range(200):
        place = (chance.choice(["orphans", "duplicate-keys"]), chance.choice("abcdef"))
        counts[place] = counts.get(place, 0) + 1
        defects = [Defect(*at, count, 10**7, (), "") for at, count in counts.items()]
        healths.append(assessed("sql", "", defects).overall_health)
    assert all(0 < after < before for before, after in pairwise(healths))
    assert round(healths[1], 2) <= 0.99
