"""Finds the few slices that account for a change, in a table of cells. It reads no database.

If a change is spread evenly, every cell moves by the same factor. A slice is scored by how much
better the cells are described if it moves by a factor of its own, so a slice that is merely large
scores nothing, and of two that overlap the sharper one wins. The score must also stand out from how
much the cells vary anyway.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.types.cells import Cell, to_text

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MOST_CAUSES = 5
_DEEPEST = 3
_MOST_DIMENSIONS = 10
# Of two slices with the same cells, the one with fewer dimensions wins.
_PER_DIMENSION = 1.0001
# A dimension is dropped if its other values have moved by this much of the slice's own movement.
_ALIKE = 0.45
# Of the change: what the first cause, and each further one, must add to the rest's own movement.
_LEAST_FIRST, _LEAST_FURTHER = 0.15, 0.12
_LEAST_TOGETHER = 0.5
_NEARLY = 0.1
_MIX_AHEAD = 0.2
# The rest may move by at most this much of a cause's own movement.
_CONTRAST = 0.6
_SIGNIFICANT = 10
_ABOVE_CHANCE = 1.5
_FEWEST_CELLS = 6
_MOSTLY = 4
_PRIOR_EVENTS = 10


class Amounts(NamedTuple):
    """A measure in the two periods. A ratio also has its denominators."""

    before: Decimal
    after: Decimal
    before_total: Decimal = Decimal()
    after_total: Decimal = Decimal()

    @staticmethod
    def of(parts: Sequence["Amounts"]) -> "Amounts":
        return Amounts(*(sum((part[n] for part in parts), Decimal()) for n in range(4)))

    def levels(self, *, is_ratio: bool) -> tuple[Decimal | None, Decimal | None]:
        """The measure before and after. None for a ratio of nothing."""
        if not is_ratio:
            return self.before, self.after
        return (
            self.before / self.before_total if self.before_total else None,
            self.after / self.after_total if self.after_total else None,
        )

    def without(self, parts: Sequence["Amounts"]) -> "Amounts":
        return Amounts(*(whole - part for whole, part in zip(self, Amounts.of(parts), strict=True)))


@dataclass(frozen=True)
class Cube:
    """One cell for each combination of the dimensions' values."""

    dimensions: tuple[str, ...]
    keys: Sequence[tuple[Cell, ...]]
    amounts: Sequence[Amounts]
    is_ratio: bool = False
    unlisted: Amounts | None = None
    """What the cells leave out of the whole, if only the largest were read."""

    @property
    def whole(self) -> Amounts:
        return Amounts.of([*self.amounts, *filter(None, [self.unlisted])])


@dataclass(frozen=True)
class Cause:
    """A slice, without the cells that an earlier cause has."""

    slice: Mapping[str, Cell]
    amounts: Amounts
    score: float = 0
    overlaps: bool = False


def effects(part: Amounts, whole: Amounts) -> tuple[Decimal, Decimal]:
    """What a part adds to a ratio's change: by its own rate, and by its share of the denominator.

    Each is taken at the midpoint of the two periods, so that those of all parts add up exactly.
    """
    middle = (whole.before / whole.before_total + whole.after / whole.after_total) / 2
    weights = part.before_total / whole.before_total, part.after_total / whole.after_total
    added = part.after / whole.after_total - part.before / whole.before_total
    added -= middle * (weights[1] - weights[0])
    if not (part.before_total and part.after_total):
        return Decimal(), added
    rate = (part.after / part.after_total - part.before / part.before_total) * sum(weights) / 2
    return rate, added - rate


def contribution(part: Amounts, whole: Amounts, *, is_ratio: bool) -> Decimal:
    return sum(effects(part, whole), Decimal()) if is_ratio else part.after - part.before


def find_causes(cube: Cube) -> list[Cause]:
    """Best first. Empty if the change is spread evenly, or is no more than the cells' noise."""
    whole = cube.whole
    if None in whole.levels(is_ratio=cube.is_ratio):
        return []
    change = contribution(whole, whole, is_ratio=cube.is_ratio)
    if not (change and cube.dimensions and cube.keys):
        return []
    found = _Search(cube, *_movement(cube)).causes()
    if not cube.is_ratio:
        return found

    def share(causes: list[Cause]) -> float:
        together = Amounts.of([cause.amounts for cause in causes])
        return min(float(contribution(together, whole, is_ratio=True) / change), 1)

    # No rate need change at all: a slice with a high or low rate may have grown or shrunk.
    *_, before_total, after_total = _columns(cube)
    shifts = (_Search(cube, before_total, after_total, sign).causes()[:1] for sign in (1, -1))
    shift = max(shifts, key=share)
    best = shift if share(shift) > share(found) + _MIX_AHEAD else found
    return best if share(best) >= _LEAST_TOGETHER else []


def lone_cell(cube: Cube) -> Cause | None:
    """A cell that makes up half of the change and is far beyond the next, like one huge order."""
    whole = cube.whole
    parts = [contribution(part, whole, is_ratio=cube.is_ratio) for part in cube.amounts]
    change = contribution(whole, whole, is_ratio=cube.is_ratio)
    if len(parts) < _FEWEST_CELLS or not change:
        return None
    first, second, *_ = sorted(range(len(parts)), key=lambda n: abs(parts[n]), reverse=True)
    is_lone = 2 * parts[first] / change >= 1 and abs(parts[first]) >= 3 * abs(parts[second])
    values = dict(zip(cube.dimensions, cube.keys[first], strict=True))
    # A large cell that has merely moved with the rest is no cause.
    own = cube.amounts[first]
    is_sharp = abs(own.after - own.before) >= (abs(own.after) + abs(own.before)) / 3
    return Cause(values, own) if is_lone and is_sharp else None


def dimension_scores(cube: Cube) -> dict[str, float]:
    """For each dimension, the score of its best value."""
    pairs = [_movement(cube), *[(_columns(cube)[2], _columns(cube)[3])] * cube.is_ratio]
    searches = [_Search(cube, *pair) for pair in pairs]
    return {
        name: max(search.best_score(place) for search in searches)
        for place, name in enumerate(cube.dimensions)
    }


def _columns(cube: Cube) -> Floats:
    return np.array([*cube.amounts, *filter(None, [cube.unlisted])], dtype=float).T


def _movement(cube: Cube) -> tuple[Floats, Floats]:
    """What each cell would be with no change, and what it is."""
    before, after, before_total, after_total = _columns(cube)
    if not cube.is_ratio:
        return before, after
    # A small cell's own rate says little, so it is drawn towards the rate of the whole.
    overall = before.sum() / before_total.sum()
    prior = _PRIOR_EVENTS / abs(overall) if overall else 1
    return after_total * (before + prior * overall) / (np.abs(before_total) + prior), after


class _Slice(NamedTuple):
    score: float
    places: tuple[int, ...]
    cells: Mask


class _Search:
    """Takes the best slice out of the cells, and then looks again."""

    def __init__(self, cube: Cube, before: Floats, after: Floats, direction: int = 0) -> None:
        self._cube = cube
        self._change, self._size = after - before, np.abs(before) + np.abs(after)
        self._whole = float(self._change.sum())
        self._is_shift = bool(direction)
        self._direction = direction or math.copysign(1, self._whole)
        self._listed = np.arange(len(before)) < len(cube.keys)
        self._codes = [self._coded(place) for place in range(len(cube.dimensions))]
        keys = [*cube.keys, *[(None,) * len(cube.dimensions)] * (cube.unlisted is not None)]
        self._is_null = np.array([[value is None for value in key] for key in keys]).T
        self._tried = 0

    def _coded(self, place: int) -> NDArray[np.int64]:
        codes: dict[tuple[bool, str], int] = {}
        values = (key[place] for key in self._cube.keys)
        coded = [codes.setdefault((v is None, to_text(v)), len(codes)) for v in values]
        return np.array(coded + [len(codes)] * (self._cube.unlisted is not None))

    def best_score(self, place: int) -> float:
        best = self._best_in((place,), np.ones(len(self._size), dtype=bool), self._direction)
        return best.score if best else 0

    def causes(self) -> list[Cause]:
        ranked = sorted(range(len(self._codes)), key=self.best_score, reverse=True)
        places = sorted(ranked[:_MOST_DIMENSIONS])
        cuboids = [c for depth in range(1, _DEEPEST + 1) for c in combinations(places, depth)]
        chosen: list[_Slice] = []
        rest = np.ones(len(self._size), dtype=bool)
        for _ in range(MOST_CAUSES):
            if (best := self._best_of(cuboids, rest, self._direction)) is None:
                break
            best = self._widened(best, rest)
            # A slice that takes in an earlier one takes its place, if all of it has moved.
            inside = [each for each in chosen if not (each.cells & ~self._all_of(best)).any()]
            if any(self._rate(best.cells) / self._rate(e.cells) < _ALIKE / 3 for e in inside):
                break
            cells = np.any([best.cells, *(each.cells for each in inside)], axis=0)
            best = best._replace(cells=cells, score=best.score + sum(e.score for e in inside))
            chosen = [*(each for each in chosen if not (each.cells & cells).any()), best]
            chosen.sort(key=lambda each: each.score, reverse=True)
            rest = rest & ~cells
        # Slices that move against the change show what chance can do, apart from the largest.
        against = self._best_of(cuboids, rest, -self._direction)
        against = against and self._best_of(cuboids, rest & ~against.cells, -self._direction)
        chance = against.score * _ABOVE_CHANCE if against and not self._is_shift else 0
        # A cause is judged against the cells that are left once the causes after it are out too.
        while chosen and not (chosen[-1].score > chance and self._stands(chosen)):
            chosen.pop()
        return list(self._as_causes(self._fewest(chosen)))

    def _fewest(self, chosen: list[_Slice]) -> list[_Slice]:
        """One is enough if it alone matches the change: the others' rows only changed slice."""
        for each in chosen if len(chosen) > 1 and not self._is_shift else ():
            cells = self._all_of(each)
            together = self._change[np.any([other.cells for other in chosen], axis=0)].sum()
            is_whole = math.isclose(self._change[cells].sum(), self._whole, rel_tol=_NEARLY)
            if is_whole and together / self._whole > 1 + 2 * _NEARLY:
                return [each._replace(cells=cells)]
        return chosen

    def _best_of(
        self, cuboids: list[tuple[int, ...]], rest: Mask, direction: float
    ) -> _Slice | None:
        self._tried = 0
        found = filter(None, (self._best_in(cuboid, rest, direction) for cuboid in cuboids))
        return max(found, key=lambda s: s.score / _PER_DIMENSION ** len(s.places), default=None)

    def _all_of(self, found: _Slice, places: Sequence[int] | None = None) -> Mask:
        """The cells that have its values, in all of its dimensions or in some."""
        first = np.flatnonzero(found.cells)[0]
        same = (self._codes[p] == self._codes[p][first] for p in places or found.places)
        cells: Mask = np.all(list(same), axis=0) & self._listed
        return cells

    def _widened(self, found: _Slice, rest: Mask) -> _Slice:
        """Drops a dimension whose other values have moved much as this one has."""
        wider = []
        for places in filter(None, combinations(found.places, len(found.places) - 1)):
            cells = self._all_of(found, places) & rest
            others, outside = cells & ~found.cells, rest & ~cells
            if not (self._size[others].any() and self._size[outside].any()):
                continue
            own, theirs = (self._odds(each) - self._odds(outside) for each in (found.cells, others))
            wider.append((theirs / own if own else 0, _Slice(found.score, places, cells)))
        likeness, best = max(wider, key=lambda pair: pair[0], default=(0, found))
        return self._widened(best, rest) if likeness >= _ALIKE else found

    def _odds(self, cells: Mask) -> float:
        """The logarithm of the factor by which the cells have moved."""
        return math.atanh(max(-0.98, min(0.98, self._rate(cells))))

    def _best_in(self, places: tuple[int, ...], rest: Mask, direction: float) -> _Slice | None:
        groups = np.zeros(len(rest), dtype=np.int64)
        for place in places:
            groups = groups * (self._codes[place].max() + 1) + self._codes[place]
        _, groups = np.unique(groups, return_inverse=True)
        change, size = (
            np.bincount(groups, each * rest).astype(float) for each in (self._change, self._size)
        )
        other_change, other_size = change.sum() - change, size.sum() - size
        is_part = (size > 0) & (other_size > size.sum() * 1e-9)
        is_part[groups[~self._listed]] = False
        # "Those that have none" says nothing if that is most of them.
        unnamed = groups[np.all([self._is_null[place] for place in places], axis=0)]
        is_part[unnamed] &= size[unnamed] < other_size[unnamed] * _MOSTLY
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = change / size - other_change / other_size
            scores = _deviance(change, size) + _deviance(other_change, other_size)
        scores -= _deviance(change.sum(), size.sum())
        is_part &= (gap * direction > 0) & ((change * direction > 0) | self._is_shift)
        self._tried += int(is_part.sum())
        if not is_part.any():
            return None
        best = int(np.where(is_part, scores, -np.inf).argmax())
        return _Slice(float(scores[best]), places, (groups == best) & rest)

    def _stands(self, chosen: list[_Slice]) -> bool:
        rest = ~np.any([each.cells for each in chosen], axis=0)
        drift = self._rate(rest)
        # A rest that moves the other way makes no cause larger.
        usual = drift if drift * self._direction > 0 or self._is_shift else 0
        noise, excess = self._noise([rest, *(each.cells for each in chosen)]), []
        for each in chosen:
            rate, size = self._rate(each.cells), self._size[each.cells].sum()
            excess.append((rate - usual) * size / self._whole if self._whole else math.inf)
            own = self._noise([each.cells])
            spread = max(noise, min(own, noise * 3)) * (1 / size + 1 / self._size[rest].sum())
            needed = _SIGNIFICANT + 2 * math.log(self._tried + 1)
            if (rate - drift) ** 2 < needed * spread:
                return False
            if usual * self._direction > _CONTRAST * rate * self._direction and not self._is_shift:
                return False
        least = _LEAST_FURTHER if len(chosen) > 1 else _LEAST_FIRST
        is_weighty = min(excess) >= max(least, max(excess) / 5) and sum(excess) >= _LEAST_TOGETHER
        return self._is_shift or is_weighty

    def _rate(self, cells: Mask) -> float:
        return float(self._change[cells].sum() / self._size[cells].sum())

    def _noise(self, groups: Sequence[Mask]) -> float:
        """How much cells differ from their group, for their size. 0 if that is unknown."""
        squares, freedom = 0.0, 0
        for group in groups:
            if (cells := group & (self._size > 0)).any():
                off = self._change[cells] - self._rate(cells) * self._size[cells]
                squares += float((off**2 / self._size[cells]).sum())
                freedom += int(cells.sum()) - 1
        return squares / freedom if freedom > 1 else 0

    def _as_causes(self, chosen: list[_Slice]) -> Iterator[Cause]:
        cube = self._cube
        for each in chosen:
            members = np.flatnonzero(each.cells)
            first = members[0]
            yield Cause(
                {cube.dimensions[place]: cube.keys[first][place] for place in each.places},
                Amounts.of([cube.amounts[int(member)] for member in members]),
                each.score,
                overlaps=bool((self._all_of(each) & ~each.cells & (self._size > 0)).any()),
            )


def _deviance(change: Floats, size: Floats) -> Floats:
    """The log-likelihood that is gained by letting the two periods' shares of `size` differ."""
    later = np.clip((1 + change / size) / 2, 1e-12, 1 - 1e-12)
    gain: Floats = size * (later * np.log(2 * later) + (1 - later) * np.log(2 * (1 - later)))
    return gain
