"""Whether a value is unusual for its series, to judge by the values before it alone.

A value is expected from the recent level and trend, and from the same time of earlier days, weeks
or years. It is unusual if it misses that by more than the series usually does. All of it uses
medians, so that one incident does not bend what is expected after it.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from memory.records import Sensitivity

Floats = NDArray[np.float64]

_FEWEST_PERIODS = 12
# Until a week or a day has come round, its quiet times would pass for drops. A year is too long to
# wait.
_FEWEST_CYCLES = 3
_YEARLY = (4, 12)
_LEVEL_PERIODS = 7
_CYCLES = 8
_RECENT = 200
_HISTORY = 1_400
_SIGMAS = 2.9
# A miss is no news if the worst of a block has been as bad this often.
# Days are judged so seldom that it must be far commoner among them.
_BLOCK, _PRECEDENTS, _SHARE_WITHIN_DAYS, _SHARE_OF_DAYS = 14, 3, 0.06, 0.4
_FEWEST_BLOCKS_OF_DAYS = 6
_COMMON_GAPS = 0.1
_SAME_INCIDENT = 2
_BENDS_LEVEL = 3
_WIDTHS: dict[Sensitivity, float] = {"low": 1.5, "normal": 1, "high": 0.7}
# Without it, a series that has never varied would alert on its last digit.
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Judgement:
    """One period, as it looked when it was the last. NaN stands for what is missing or unknown."""

    value: float
    expected: float
    low: float
    high: float
    is_unusual: bool

    @property
    def is_judged(self) -> bool:
        return not np.isnan(self.expected)


def periods_needed(seasons: Sequence[int]) -> int:
    """With the one that is judged."""
    short = [season for season in seasons if season not in _YEARLY]
    return max(_FEWEST_PERIODS, _FEWEST_CYCLES * min(short, default=0)) + 1


def judge(
    values: Sequence[float], seasons: Sequence[int] = (), sensitivity: Sensitivity = "normal"
) -> list[Judgement]:
    """`values` are evenly spaced, with NaN for a gap. `seasons` are rhythms to try, in periods.

    A rhythm is used once the series has shown it, and if it has given the better forecasts.
    """
    series = np.array(values, dtype=float)
    is_fine = max(seasons, default=0) > max(_YEARLY)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        expected = _best_forecast(series, seasons)
        errors = series - expected
        size = np.fmax(np.abs(expected), _mean_before(np.abs(series), _RECENT) / 4)
        shares = errors / np.where(size > 0, size, 1)
        # Some series vary in proportion to their size and others do not, so the evener measure
        # counts.
        in_proportion = _unevenness(shares) < _unevenness(errors) * 1.2
        margins = np.where(
            in_proportion, _margins(shares, is_fine) * size, _margins(errors, is_fine)
        )
    margins = np.fmax(margins, np.abs(expected) * _LEAST_SHARE) * _WIDTHS[sensitivity]
    expected[: periods_needed(seasons) - 1] = np.nan
    unusual = _incidents(series, series - expected, margins, _SAME_INCIDENT * is_fine)
    unusual |= _unusual_gaps(np.isnan(series), seasons, is_fine)
    columns = (series, expected, expected - margins, expected + margins)
    return [
        Judgement(float(value), float(middle), float(low), float(high), bool(flag))
        for value, middle, low, high, flag in zip(*columns, unusual, strict=True)
    ]


def _past(series: Floats, count: int, step: int = 1) -> Floats:
    """For each period, the `count` values before it that lie `step` apart, oldest first."""
    padded = np.concatenate([np.full(count * step, np.nan), series])
    return sliding_window_view(padded, count * step)[:-1, ::step]


def _mean_before(series: Floats, count: int) -> Floats:
    is_known = np.isfinite(series)
    sums, counts = (
        np.concatenate([[0], np.cumsum(each)]) for each in (np.where(is_known, series, 0), is_known)
    )
    ends = np.arange(len(series))
    starts = np.maximum(ends - count, 0)
    with np.errstate(invalid="ignore"):
        means: Floats = (sums[ends] - sums[starts]) / (counts[ends] - counts[starts])
    return means


def _level(series: Floats, count: int = _LEVEL_PERIODS) -> Floats:
    """The median of the last values, carried on along the trend. Gaps are passed over."""
    known = np.flatnonzero(np.isfinite(series))
    values = np.append(series[known], np.nan)
    # Each rise spans `count` periods, so one step in the level sways only a few of them.
    rises = values - _past(values, 1, count)[:, 0]
    slope = np.nan_to_num(np.nanmedian(_past(rises, 5 * count), axis=1)) / count
    ahead = np.arange(count, 0, -1) * slope[:, None]
    levels: Floats = np.nanmedian(_past(values, count) + ahead, axis=1)
    return levels[np.searchsorted(known, np.arange(len(series)))]


def _forecasts(series: Floats, seasons: Sequence[int]) -> Iterator[Floats]:
    yield _level(series)
    for season in (each for each in seasons if len(series) > each):
        around = _mean_before(series, season)
        # A part of a cycle is no measure of the level.
        around[: season - 1] = np.nan
        lift = np.nanmedian(_past(series - around, _CYCLES, season), axis=1)
        yield _level(series - lift) + lift
        factor = np.nanmedian(_past(series / around, _CYCLES, season), axis=1)
        yield _level(series / np.where(factor > 0, factor, np.nan)) * factor


def _best_forecast(series: Floats, seasons: Sequence[int]) -> Floats:
    """For each period, by the method that has missed least so far."""
    forecasts = np.array(list(_forecasts(series, seasons)))
    forecasts = np.where(np.isfinite(forecasts), forecasts, forecasts[0])
    misses = np.array([_mean_before(np.abs(series - each), _HISTORY) for each in forecasts])
    best = np.nan_to_num(misses, nan=np.inf).argmin(axis=0)
    chosen: Floats = forecasts[best, np.arange(len(series))]
    return chosen


def _unevenness(errors: Floats) -> Floats:
    ratio: Floats = _mean_before(errors**2, _HISTORY) / _mean_before(np.abs(errors), _HISTORY) ** 2
    return ratio


def _margins(errors: Floats, is_fine: bool) -> Floats:
    """Some times the usual miss, and more than the misses that have come several times before."""
    sizes, block = np.abs(errors), _BLOCK
    recent = _past(sizes, _RECENT)
    spread = np.nanmedian(recent, axis=1) / ndtri(0.75)
    # A spread that rests on few periods may well be too small.
    doubt = stdtrit(np.maximum(np.isfinite(recent).sum(axis=1) / 1.5, 2), 0.999) / ndtri(0.999)
    padded = np.concatenate([sizes, np.full(-len(sizes) % block, np.nan)])
    peaks = np.nan_to_num(np.nanmax(padded.reshape(-1, block), axis=1))
    records = np.sort(np.nan_to_num(_past(peaks, _HISTORY // block)), axis=1)
    blocks = np.minimum(np.arange(len(peaks)), records.shape[1])
    least, share = (
        (_PRECEDENTS, _SHARE_WITHIN_DAYS) if is_fine else (_FEWEST_BLOCKS_OF_DAYS, _SHARE_OF_DAYS)
    )
    rank = np.maximum(least, (blocks * share).astype(int))
    record = np.repeat(records[np.arange(len(peaks)), -rank], block)[: len(sizes)]
    margins: Floats = np.fmax(_SIGMAS * spread * doubt, record)
    return margins


def _incidents(series: Floats, errors: Floats, margins: Floats, pause: int) -> NDArray[np.bool_]:
    """One goes on until the values are well within range, or for as long as they are zero.

    A miss within `pause` periods is no new one, unless it is much worse. If it lasted long
    enough to bend the level, the way back is none either.
    """
    unusual = np.zeros(len(errors), dtype=bool)
    last, sign, length, worst = -np.inf, 0, 0, 0.0
    for place, (value, error, margin) in enumerate(zip(series, errors, margins, strict=True)):
        goes_on = place == last + 1 and (error * sign > margin / 2 or (value == 0 and sign < 0))
        reach = pause if error * sign > 0 else _LEVEL_PERIODS * (length >= _BENDS_LEVEL)
        is_echo = place <= last + reach and abs(error) < 1.5 * worst
        if goes_on:
            unusual[place], last, length, worst = True, place, length + 1, max(worst, abs(error))
        elif abs(error) > margin and not is_echo:
            unusual[place], last, sign, length, worst = True, place, np.sign(error), 1, abs(error)
    return unusual


def _unusual_gaps(
    is_missing: NDArray[np.bool_], seasons: Sequence[int], is_fine: bool
) -> NDArray[np.bool_]:
    """A gap is usual at a time that often has none, as a weekend, or if as long a one is common."""
    is_due = np.ones(len(is_missing), dtype=bool)
    for season in seasons:
        earlier = _past(is_missing.astype(float), _CYCLES, season)
        is_due &= np.nansum(earlier, axis=1) <= np.maximum(
            np.isfinite(earlier).sum(axis=1) / 2 - 0.1, 1
        )
    unusual = np.zeros(len(is_missing), dtype=bool)
    gaps, length = [0] * 2, 0
    are_common = is_fine | (
        _mean_before((is_missing & is_due).astype(float), _RECENT) > _COMMON_GAPS
    )
    for place, missing in enumerate(is_missing):
        if missing:
            length += is_due[place]
            usual = 2 * gaps[0] * are_common[place - int(length) + 1 if length else place]
            unusual[place] = place >= periods_needed(seasons) - 1 and length > usual
        elif length:
            gaps, length = sorted([*gaps, length])[1:], 0
    return unusual
