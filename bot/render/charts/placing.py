"""Where a network's nodes go: linked ones near each other, and none on top of another."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from core.reply import Network

Points = NDArray[np.float64]

_STARTS = 6
_ROUNDS = 80
_CLEARANCE = np.array([12, 18])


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
