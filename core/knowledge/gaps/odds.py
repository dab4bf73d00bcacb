"""Logistic regression that starts from given weights, and leaves them as far as the data asks."""

import numpy as np
from scipy.special import expit

from core.knowledge.gaps.numbered import Flags, Floats

_MOST_EXAMPLES = 100_000
_STEPS = 25
_SETTLED = 0.01


def chances(signs: Floats, weights: Floats) -> Floats:
    return expit(signs @ weights.astype(signs.dtype), dtype=np.float64)


def fit(signs: Floats, stated: Flags, prior: Floats, stiffness: float) -> Floats:
    """Newton's method, with a penalty on the squared distance from `prior`."""
    stride = len(signs) // _MOST_EXAMPLES + 1
    signs, stated = signs[::stride].astype(np.float64), stated[::stride]

    def loss(weights: Floats) -> float:
        odds = signs @ weights
        penalty = stiffness / 2 * np.square(weights - prior).sum()
        return float(np.logaddexp(0, np.where(stated, -odds, odds)).sum() + penalty)

    weights = prior
    for _ in range(_STEPS):
        chance = chances(signs, weights)
        slope = signs.T @ (chance - stated) + stiffness * (weights - prior)
        curve = (signs.T * (chance * (1 - chance))) @ signs + stiffness * np.eye(len(prior))
        step = np.linalg.solve(curve, slope)
        before = loss(weights)
        while np.abs(step).max() > _SETTLED and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= _SETTLED:
            break
    return weights
