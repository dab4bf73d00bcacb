"""How well `watch unusual` judges each period from those before it, beside a three-sigma rule.

The thresholds were chosen on the even series of the public set and on seeds below 100. An alert is
the start of a run of unusual periods. The first 15% of each public series is only learned from.
"""

import csv
import json
import random
from collections import Counter
from datetime import datetime

import numpy as np

from core.reports.series import read_series
from core.reports.unusual import judge
from tests.support.servers import SHARED

FOLDER = SHARED / "data/anomalies"
SIGMA_WINDOW = 288


def public_series():
    for name, windows in json.loads((FOLDER / "windows.json").read_text()).items():
        with (FOLDER / name).open() as file:
            header, *rows = csv.reader(file)
        series = read_series(header, [(when, float(value)) for when, value in rows])
        spans = [[series.period_of(datetime.fromisoformat(end)) for end in w] for w in windows]
        yield series.until(max(series.cells)), series.step.seasons, spans


def ours(values, seasons):
    return [each.is_unusual for each in judge(values, seasons)]


def three_sigma(values, seasons):
    series, flags = np.array(values), []
    for place, value in enumerate(series):
        earlier = series[max(0, place - SIGMA_WINDOW) : place]
        earlier = earlier[~np.isnan(earlier)]
        flags.append(len(earlier) > 1 and abs(value - earlier.mean()) > 3 * earlier.std())
    return flags


def score(detector, cases) -> Counter:
    totals = Counter()
    for values, seasons, spans in cases:
        flags = detector(values, seasons)
        alerts = [n for n in range(len(flags) * 15 // 100, len(flags)) if flags[n] > flags[n - 1]]
        totals["windows"] += len(spans)
        totals["caught"] += sum(any(a <= n <= b for n in alerts) for a, b in spans)
        totals["false alerts"] += sum(not any(a <= n <= b for a, b in spans) for n in alerts)
    return totals


def daily(seed: int) -> list[float]:
    """8 to 26 weeks, with a trend, a weekly rhythm, and noise of 2% to 6%."""
    chance = random.Random(seed)
    level, growth = 10 ** chance.uniform(2, 5), chance.uniform(-0.002, 0.006)
    rhythm = [chance.uniform(0.9, 1.1) for _ in range(5)] + [chance.uniform(0.3, 1.3)] * 2
    noise, offset = chance.uniform(0.02, 0.06), chance.randrange(7)
    return [
        level * (1 + growth * day) * rhythm[(day + offset) % 7] * chance.gauss(1, noise)
        for day in range(chance.randrange(56, 182))
    ]


def seeded(seeds) -> Counter:
    totals = Counter()
    for values in map(daily, seeds):
        judged = [each.is_unusual for each in judge(values, [7]) if each.is_judged]
        totals["checks"] += len(judged)
        totals["false alerts"] += sum(judged)
        totals["drops"] += 1
        totals["caught"] += judge([*values[:-1], values[-1] * 2 / 3], [7])[-1].is_unusual
    return totals


def main() -> None:
    cases = list(public_series())
    for name, part in (("even", cases[::2]), ("odd", cases[1::2])):
        for detector in (ours, three_sigma):
            print(name, detector.__name__, dict(score(detector, part)))
    print("daily", dict(seeded(range(1_000, 1_400))))


if __name__ == "__main__":
    main()
