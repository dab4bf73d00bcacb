"""Nodes as named boxes, and edges as lines or arrows between them."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.typing import LineStyleType

from bot.render.charts.placing import Points, placed
from bot.render.charts.sheet import COLOURS, FAINT, INNER, SMALL, Sheet, height_of
from core.reply import Edge, Network

_FEW = 12
_PADDING = 8
_LOOP_ROOM = 34
_EDGE_TEXT = 9
_DASHES: tuple[LineStyleType, ...] = ("solid", "dashed", "dotted", "dashdot")


def draw_network(sheet: Sheet, network: Network) -> None:
    count, lettering = len(network.nodes), sheet.lettering
    size, room, lines = (SMALL, 100, 3) if count <= _FEW else (_EDGE_TEXT, 76, 2)
    names = [lettering.fit(name, room, size, lines) for name in network.nodes]
    boxes = np.array(
        [(lettering.width(name, size), height_of(name or " ", size)) for name in names]
    )
    boxes += _PADDING
    height = min(620, 110 + 30 * count)
    spare = _LOOP_ROOM * any(edge.start == edge.end for edge in network.edges)
    axes = sheet.axes(height + spare + 8)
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
        sheet.legend(list(keys.values()), keyed)
    for edge, bend in zip(network.edges, _bends(network), strict=True):
        arrow, middle = _arrow(edge, bend, points, boxes)

        axes.add_artist(arrow)
        if key := keys.get(edge.label):
            arrow.set(color=key.get_color(), linestyle=key.get_linestyle())
        elif edge.label:
            _caption(axes, middle, lettering.fit(edge.label, 90, _EDGE_TEXT, lines=2))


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
