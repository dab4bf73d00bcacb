import random
from itertools import permutations, product

import pytest

from core.demo.northwind import read_northwind
from core.demo.shop_graph import KEYS
from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.quality.gaps.ranking import propose
from tests.support.servers import shared_path


def graph_of(*lines, types=None):
    """In `Ada,Bo USES Go,Rust` each start has the relation to each end."""
    edges = [
        SnapshotEdge(start, relation, end, f"passage {number}")
        for number, (starts, relation, ends) in enumerate(map(str.split, lines))
        for start, end in product(starts.split(","), ends.split(","))
    ]
    names = {name for edge in edges for name in (edge.start, edge.end)}
    return GraphSnapshot(
        {name: SnapshotNode(name, (types or {}).get(name, "")) for name in names}, edges
    )


def facts(graph, count=50, **options):
    return [(p.start, p.relation, p.end) for p in propose(graph, count, **options)]


def random_graph(seed):
    chance = random.Random(seed)
    names = [f"n{number}" for number in range(chance.randint(2, 12))]
    return graph_of(
        *(
            f"{chance.choice(names)} {chance.choice('RS')} {chance.choice(names)}"
            for _ in range(chance.randint(1, 200))
        )
    )


PLACES = (
    "Paris,Lyon,Nice LOCATED_IN France",
    "Rome,Milan LOCATED_IN Italy",
    "France,Italy,Paris,Nice,Rome,Milan LOCATED_IN Europe",
)
TEAM = (
    "Ada,Bo,Cy WORKS_ON Billing",
    "Ada,Bo,Cy USES Python,Postgres",
    "Ada,Bo USES Kafka",
    "Di,Ed WORKS_ON Website",
    "Di,Ed USES React,Figma",
)


def test_an_open_chain_of_a_transitive_relation_is_proposed_with_true_counts():
    [proposal] = propose(graph_of(*PLACES), 10)
    assert (proposal.start, proposal.end, proposal.method) == ("Lyon", "Europe", "transitive")
    assert proposal.evidence == (
        "Lyon located in France, and France located in Europe. 4 of 5 such chains are closed."
    )
    assert proposal.support == (
        SnapshotEdge("Lyon", "LOCATED_IN", "France", "passage 0"),
        SnapshotEdge("France", "LOCATED_IN", "Europe", "passage 2"),
    )


def test_what_similar_nodes_have_is_proposed_with_true_counts():
    [proposal] = propose(graph_of(*TEAM), 10)
    assert (proposal.start, proposal.end, proposal.method) == ("Cy", "Kafka", "similarity")
    assert proposal.evidence == (
        "Ada uses Kafka, and Cy shares 3 of its 3 facts with Ada. "
        "It holds for 2 of the 2 nodes most like Cy."
    )
    assert proposal.support[0] == SnapshotEdge("Ada", "USES", "Kafka", "passage 2")


@pytest.mark.parametrize(
    ("lines", "gap"),
    [
        (
            ["A,B,C PART_OF Engine", "Engine,A,B PART_OF Car"],
            ("C", "PART_OF", "Car"),
        ),
        (
            ["Ada,Bo,Cy,Di,Ed WORKS_AT Acme", "Ada,Bo,Cy,Di LIVES_IN Oslo"],
            ("Ed", "LIVES_IN", "Oslo"),
        ),
        (
            ["Ada,Bo USES Go,Rust,Zig,C", "Ada USES Lua", "Cy USES Excel"],
            ("Bo", "USES", "Lua"),
        ),
        (
            ["Ada,Bo USES Go,Rust", "Ada,Bo WORKS_AT Acme", "Ada,Bo KNOWS Cy", "Ada ON Payments"],
            ("Bo", "ON", "Payments"),
        ),
    ],
)
def test_an_obvious_gap_ranks_first_alone_and_among_unrelated_facts(lines, gap):
    chance = random.Random(0)
    noise = [
        f"x{chance.randrange(90)} R{chance.randrange(9)} y{chance.randrange(90)}"
        for _ in range(180)
    ]
    assert facts(graph_of(*lines), 1) == facts(graph_of(*lines, *noise), 1) == [gap]


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["A KNOWS A"],
        ["A KNOWS B"],
        ["A KNOWS B", "C LIKES D", "E OWNS F"],
        ["Ada,Bo WORKS_AT Acme", "Ada LIKES Tea"],
        [f"n{n} REPORTS_TO n{(n - 1) // 3}" for n in range(1, 40)],
        [f"n{n} NEXT n{n + 1}" for n in range(20)],
        ["Al,Bea PARENT_OF Cy,Di", "Cy,Eve PARENT_OF Fay,Gus", "Di,Hal PARENT_OF Ivy,Jo"],
        ["A KNOWS B,C", "B KNOWS C", "D KNOWS E", "E KNOWS F"],
    ],
)
def test_no_evidence_gives_no_proposal(lines):
    assert facts(graph_of(*lines)) == []


def test_a_node_gets_no_second_value_of_a_single_valued_relation():
    alike = ("A,B,C,D,E,F TAGGED x,y,z", "A,B,C,D PART_OF Drinks", "E PART_OF Sweets")
    assert facts(graph_of(*alike)) == [("F", "PART_OF", "Drinks")]
    inward = ("A,B,C,D,E,F TAGGED x,y,z", "Acme SUPPLIES A,B,C,D", "Initech SUPPLIES E")
    assert facts(graph_of(*inward)) == [("Acme", "SUPPLIES", "F")]


def test_the_types_at_the_ends_of_a_relation_are_respected():
    lines = ("Ada,Bo,Cy USES Go,Rust,Zig", "Ada,Bo SPEAKS French,Greek")
    people = {"Ada": "Person", "Bo": "Person"}
    assert facts(graph_of(*lines, types=people | {"Cy": "Service"})) == []
    for same_or_unknown in ("person", ""):
        assert len(facts(graph_of(*lines, types=people | {"Cy": same_or_unknown}))) == 2


def test_proposals_are_narrowed_before_they_are_counted():
    graph = graph_of(*PLACES, *TEAM)
    lyon, kafka = ("Lyon", "LOCATED_IN", "Europe"), ("Cy", "USES", "Kafka")
    assert facts(graph, 1, excluded=[lyon, ("gone", "R", "too")]) == [kafka]
    assert facts(graph, 1, excluded=[kafka]) == [lyon]
    assert facts(graph, 1, about=["Kafka"]) == facts(graph, 1, about=["Cy"]) == [kafka]
    assert facts(graph, 1, relations=["LOCATED_IN"]) == [lyon]
    assert facts(graph, about=["nobody"]) == facts(graph, relations=["NONE"]) == []
    assert facts(graph, 0) == []


def test_a_fact_stated_twice_counts_once():
    assert propose(graph_of(*PLACES, *PLACES), 9)[0].evidence.endswith(
        "4 of 5 such chains are closed."
    )


@pytest.mark.parametrize("seed", range(25))
def test_proposals_are_new_ranked_supported_and_independent_of_order(seed):
    graph = random_graph(seed)
    stated = {edge[:3] for edge in graph.edges}
    proposals = propose(graph, 30)
    assert [p.score for p in proposals] == sorted((p.score for p in proposals), reverse=True)
    for p in proposals:
        assert (p.start, p.relation, p.end) not in stated
        assert p.start != p.end
        assert 0 < p.score <= 1
        assert p.support
        assert set(p.support) <= set(graph.edges)
    for p in [p for p in proposals if p.method == "transitive"][:1]:
        closed = [
            (a, p.relation, c) in stated
            for a, b, c in permutations(graph.nodes, 3)
            if {(a, p.relation, b), (b, p.relation, c)} <= stated
        ]
        assert f" {sum(closed):,} of {len(closed):,} such chains" in p.evidence
    backwards = GraphSnapshot(dict(reversed(graph.nodes.items())), graph.edges[::-1])
    assert propose(backwards, 30) == proposals


def test_working_in_batches_changes_nothing(monkeypatch):
    graph = graph_of(*PLACES, *TEAM)
    whole = propose(graph, 10)
    monkeypatch.setattr("core.quality.gaps.graph._BATCH_COST", 5)
    assert propose(graph, 10) == whole


def test_a_gap_is_found_among_the_many_neighbours_of_a_hub(monkeypatch):
    monkeypatch.setattr("core.quality.gaps.scoring._COMPARISONS", 0)
    people = [f"p{number}" for number in range(300)]
    graph = graph_of(f"{','.join(people)} MEMBER_OF Club", f"{','.join(people[:-1])} GETS News")
    assert facts(graph) == [("p299", "GETS", "News")]


def test_a_shop_gets_no_guesses_at_what_an_order_held_or_who_placed_it():
    shop = read_northwind(shared_path("data/northwind"))
    edges = [
        SnapshotEdge(f"{of.start} {row[KEYS[of.start]]}", of.type, f"{of.end} {row[KEYS[of.end]]}")
        for of in shop.relationships()
        for row in of.rows
    ]
    nodes = {
        name: SnapshotNode(name, name.split()[0])
        for edge in edges
        for name in (edge.start, edge.end)
    }
    assert facts(GraphSnapshot(nodes, edges)) == []
    unplaced = set([edge for edge in edges if edge.relation == "PURCHASED"][::20])
    assert facts(GraphSnapshot(nodes, [edge for edge in edges if edge not in unplaced])) == []
