"""Nodes as named boxes, and edges as lines or arrows between them."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.typing import LineStyleType
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from bot.render.charts.canvas import COLOURS, FAINT, INNER, SMALL, Canvas, height_of
from core.types.reply import Edge, Network

Points = NDArray[np.float64]

_STARTS = 6
_ROUNDS = 80
_CLEARANCE = np.array([12, 18])

_FEW = 12
_PADDING = 8
_LOOP_ROOM = 34
_EDGE_TEXT = 9
_DASHES: tuple[LineStyleType, ...] = ("solid", "dashed", "dotted", "dashdot")


def placed(network: Network, boxes: Points, page: tuple[float, float]) -> Points:
    """The centres of boxes of these widths and heights, all inside the page."""
    hops = _hops(network)
    random = np.random.default_rng(0)
    tries = [_relaxed(random.normal(size=(len(hops), 2)), hops) for _ in range(_STARTS)]
    points = min(tries, key=lambda p: (((_distances(p) - hops) / (hops + 1e-9)) ** 2).sum())
    # The longer side goes down the page.
    points -= points.mean(axis=0)
    points = (points @ np.linalg.eigh(points.T @ points)[1]).astype(np.float64)
    points *= np.where(points[0] < 0, -1, 1)
    low, high = boxes / 2, np.array(page) - boxes / 2
    spans = np.ptp(points, axis=0)
    shares = 0.5 + (points - points.min(axis=0) - spans / 2) / np.maximum(spans, 1)
    points = low.max(axis=0) + shares * (high.min(axis=0) - low.max(axis=0))
    points += random.uniform(-0.01, 0.01, points.shape)

    needed = (boxes[:, None] + boxes[None]) / 2 + _CLEARANCE
    for _ in range(_ROUNDS * 3):
        apart = points[:, None] - points[None]
        nearness = (np.abs(apart) / needed).max(axis=2, keepdims=True)
        push = apart / (nearness + 1e-9) * np.maximum(1 - nearness, 0) / 3
        points = np.clip(points + push.sum(axis=1), low, high)
    return np.asarray(points, dtype=np.float64)


def _hops(network: Network) -> Points:
    links = np.zeros((len(network.nodes),) * 2)
    for edge in network.edges:
        links[edge.start, edge.end] = 1
    hops = np.asarray(shortest_path(links, directed=False), dtype=np.float64)
    connected = np.isfinite(hops)
    return np.where(connected, hops, hops[connected].max() * 0.75 + 1.5)


def _relaxed(points: Points, hops: Points) -> Points:
    """Stress majorisation: moves the points until their distances are close to `hops`."""
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(_ROUNDS):
        pulls = weights * hops / (_distances(points) + 1e-9)
        points = solver @ (np.diag(pulls.sum(axis=1)) - pulls) @ points
    return points


def _distances(points: Points) -> Points:
    return np.asarray(np.linalg.norm(points[:, None] - points[None], axis=2), dtype=np.float64)


def draw_network(canvas: Canvas, network: Network) -> None:
    count, layout = len(network.nodes), canvas.layout
    size, room, lines = (SMALL, 100, 3) if count <= _FEW else (_EDGE_TEXT, 76, 2)
    names = [layout.fit(name, room, size, lines) for name in network.nodes]
    boxes = np.array([(layout.width(name, size), height_of(name or " ", size)) for name in names])
    boxes += _PADDING
    height = min(620, 110 + 30 * count)
    spare = _LOOP_ROOM * any(edge.start == edge.end for edge in network.edges)
    axes = canvas.axes(height + spare + 8)
    axes.set(xlim=(-2, INNER + 2), ylim=(-2, height + spare + 2))
    axes.set_axis_off()

    points = placed(network, boxes, (INNER, height))
    degrees = Counter(node for edge in network.edges for node in (edge.start, edge.end))

    for index, (name, point, box) in enumerate(zip(names, points, boxes, strict=True)):
        fill = "#c4e0f3" if degrees[index] > 2 else "#f1f6fa"
        frame = FancyBboxPatch(
            tuple(point - box / 2), box[0], box[1], "round,pad=0,rounding_size=5"
        )
        # An edge that passes behind shows through, or it would seem to end here.
        frame.set(facecolor=(fill, 0.75), edgecolor=FAINT, linewidth=0.7, zorder=2)

        axes.add_artist(frame)
        axes.text(point[0], point[1], name, ha="center", va="center", size=size)

    # Where words on the lines would crowd each other, the lines' looks tell them apart.
    kinds = list(dict.fromkeys(edge.label for edge in network.edges if edge.label))
    keyed = kinds if len(network.edges) > _FEW // 2 and len(kinds) <= len(COLOURS) else []
    keys = {
        kind: Line2D([], [], color=COLOURS[index], linestyle=_DASHES[index % len(_DASHES)])
        for index, kind in enumerate(keyed)
    }
    if keys:
        canvas.legend(list(keys.values()), keyed)
    for edge, bend in zip(network.edges, _bends(network), strict=True):
        arrow, middle = _arrow(edge, bend, points, boxes)

        axes.add_artist(arrow)
        if key := keys.get(edge.label):
            arrow.set(color=key.get_color(), linestyle=key.get_linestyle())
        elif edge.label:
            _caption(axes, middle, layout.fit(edge.label, 90, _EDGE_TEXT, lines=2))


def _bends(network: Network) -> list[float]:
    """Edges between the same two nodes fan out."""
    pairs = [frozenset((edge.start, edge.end)) for edge in network.edges]
    return [
        (pairs[:index].count(pair) - (pairs.count(pair) - 1) / 2)
        * min(0.9, 3 / pairs.count(pair))
        * (1 if edge.start < edge.end else -1)
        for index, (pair, edge) in enumerate(zip(pairs, network.edges, strict=True))
    ]


def _arrow(
    edge: Edge, bend: float, points: Points, boxes: Points
) -> tuple[FancyArrowPatch, Points]:
    start, end = points[edge.start], points[edge.end]
    if edge.start == edge.end:
        top = start + np.array([0, boxes[edge.start][1] / 2])
        start, end, bend = top - np.array([8, 0]), top + np.array([8, 0]), -2 - abs(bend)
    else:
        pull = (start + end) / 2 + bend * _across(start, end)
        start, end = _rim(start, boxes[edge.start], pull), _rim(end, boxes[edge.end], pull)
        bend /= 2
    arrow = FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle="-|>" if edge.directed else "-",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=13,
        shrinkA=0,
        shrinkB=0,
        color=FAINT,
        linewidth=1.1,
    )

    above_loop = np.array([0, _EDGE_TEXT * (edge.start == edge.end)])
    return arrow, (start + end + bend * _across(start, end)) / 2 + above_loop


def _across(start: Points, end: Points) -> Points:
    return np.array([end[1] - start[1], start[0] - end[0]])


def _rim(centre: Points, box: Points, towards: Points) -> Points:
    """Where a line from a box's centre leaves it."""
    way = towards - centre
    return centre + way / max(float((np.abs(way) / (box / 2)).max()), 1)


def _caption(axes: Axes, point: Points, text: str) -> None:
    ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.text(
        point[0],
        point[1],
        text,
        ha="center",
        va="center",
        size=_EDGE_TEXT,
        color=FAINT,
        bbox=ground,
    )
