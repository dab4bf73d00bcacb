"""How well missing relations are ranked, and what proposing them costs on large graphs.

Run as `python -m benchmarks.gaps ../shared`. With `--validation` it ranks the validation split
and does nothing else: tune with that.
"""

import multiprocessing
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.quality.gaps.graph import NumberedGraph
from core.quality.gaps.ranking import propose
from core.quality.gaps.scoring import score_gaps

_MRR = 0.90
_SECONDS = 30
_MEGABYTES = 1_000
_SIZES = (10_000, 100_000)


def rank(folder: Path, split: str) -> bool:
    """Filtered ranks of both ends, with ties at their mean, from the training split alone."""
    splits = {name: _read(folder / f"{name}.txt") for name in ("train", "valid", "test")}
    known = [edge for edges in splits.values() for edge in edges]
    graph = NumberedGraph(GraphSnapshot(_nodes(known), splits["train"]))
    scores = score_gaps(graph)
    table = np.zeros(len(graph.relation_names) * graph.size**2)
    table[scores.keys] = scores.values
    rivals = table.copy()
    rivals[[graph.key_of(*edge[:3]) for edge in known]] = -1
    cube = rivals.reshape(-1, graph.size, graph.size)

    keys = np.array([graph.key_of(*edge[:3]) for edge in splits[split]])
    starts, relations, ends = graph.split(keys)
    others = np.concatenate([cube[relations, starts, :], cube[relations, :, ends]])
    right = np.tile(table[keys], 2)[:, None]
    ranks = 1 + (others > right).sum(axis=1) + (others == right).sum(axis=1) / 2
    mrr = float(np.mean(1 / ranks))
    print(
        f"UMLS {split}, {len(ranks):,} rankings: MRR {mrr:.3f} (target {_MRR:.2f}), "
        f"Hits@1 {np.mean(ranks <= 1):.3f}, Hits@10 {np.mean(ranks <= 10):.3f}"
    )
    return mrr >= _MRR


def _read(path: Path) -> list[SnapshotEdge]:
    return [
        SnapshotEdge(*line.split("\t")) for line in path.read_text(encoding="utf-8").splitlines()
    ]


def _nodes(edges: list[SnapshotEdge]) -> dict[str, SnapshotNode]:
    return {node: SnapshotNode(node) for edge in edges for node in (edge.start, edge.end)}


def _communities(chance: random.Random, size: int) -> Iterator[SnapshotEdge]:
    """Groups of 30 nodes that choose among the same 30 facts."""
    while True:
        group, fact = chance.randrange(size // 450), chance.randrange(30)
        yield SnapshotEdge(f"n{group}.{chance.randrange(30)}", f"R{fact % 8}", f"t{group}.{fact}")


def _hubs(chance: random.Random, size: int) -> Iterator[SnapshotEdge]:
    """One end of each edge follows a power law, so that a few nodes touch most edges."""
    while True:
        ends = [f"n{int(chance.paretovariate(0.6))}", f"n{chance.randrange(size // 5)}"]
        chance.shuffle(ends)
        yield SnapshotEdge(ends[0], f"R{chance.randrange(3)}", ends[1])


def _hierarchy(chance: random.Random, size: int) -> Iterator[SnapshotEdge]:
    """A tree in which nine in ten ancestors are stated."""
    for node in range(1, size):
        ancestor = node
        while ancestor:
            ancestor = (ancestor - 1) // 6
            if chance.random() < 0.9:
                yield SnapshotEdge(f"n{node}", "PART_OF", f"n{ancestor}")


def _many_relations(chance: random.Random, size: int) -> Iterator[SnapshotEdge]:
    """As extraction from documents gives: a relation for every 20 edges."""
    while True:
        group, fact = chance.randrange(size // 60), chance.randrange(12)
        yield SnapshotEdge(
            f"n{group}.{chance.randrange(8)}", f"R{group}.{fact % 3}", f"t{group}.{fact}"
        )


Shape = Callable[[random.Random, int], Iterator[SnapshotEdge]]
_SHAPES: dict[str, Shape] = {
    "communities": _communities,
    "hubs": _hubs,
    "hierarchy": _hierarchy,
    "many relations": _many_relations,
}


def _cost(shape: str, size: int) -> tuple[float, float, int]:
    edges = list(islice(_without_repeats(_SHAPES[shape](random.Random(size), size)), size))
    graph = GraphSnapshot(_nodes(edges), edges)
    started = time.perf_counter()
    found = len(propose(graph, 20))
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), found


def _without_repeats(edges: Iterator[SnapshotEdge]) -> Iterator[SnapshotEdge]:
    seen = set()
    for edge in edges:
        if edge not in seen:
            seen.add(edge)
            yield edge


def measure_costs() -> bool:
    """Each graph has a new process, whose peak includes Python and the graph itself."""
    met = True
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for shape in _SHAPES:
            for size in _SIZES:
                seconds, megabytes, found = pool.submit(_cost, shape, size).result()
                met &= seconds < _SECONDS and megabytes < _MEGABYTES
                print(
                    f"{shape}, {size:,} edges: {seconds:.2f} s, peak {megabytes:.0f} MB, "
                    f"{found} proposals"
                )
    print(f"target: under {_SECONDS} s and {_MEGABYTES:,} MB")
    return met


if __name__ == "__main__":
    umls = Path(sys.argv[1]) / "data" / "umls"
    if "--validation" in sys.argv:
        sys.exit(not rank(umls, "valid"))
    sys.exit(not all([rank(umls, "valid"), rank(umls, "test"), measure_costs()]))
