"""How well `why QUERY` names causes: in real incidents, and in changes that were planted.

The thresholds were chosen on the even incidents and on seeds below 200. The odd incidents and the
seeds from 1,000 on are for reporting. Planting needs a PostgreSQL test server, for the warehouse.
"""

import json
import random
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal

from core.reports.change.causes import Amounts, Cube, find_causes
from tests.support.servers import SHARED
from tests.support.sql_databases import new_database

PLANTED = 200
# Each gives single records: whether they are of the later period, their amount, and dimensions.
SAKILA = """
SELECT p.payment_date >= '2005-08-01', p.amount, c.name AS category,
    f.rating, i.store_id, p.staff_id, f.rental_duration
FROM payment p JOIN rental r USING (rental_id) JOIN inventory i USING (inventory_id)
JOIN film f USING (film_id) JOIN film_category USING (film_id) JOIN category c USING (category_id)
WHERE p.payment_date >= '2005-07-01' AND p.payment_date < '2005-09-01'"""
WAREHOUSE = [
    """SELECT m.month_start = '2026-09-01', m.mrr_usd_cents / 100.0,
        a.country_code, a.segment::text, a.industry, a.acquisition_channel
    FROM marts.fct_mrr_monthly m JOIN marts.dim_accounts a USING (account_id)
    WHERE m.month_start IN ('2026-08-01', '2026-09-01')""",
    """SELECT e.occurred_at >= '2026-08-01', 1, e.event_name,
        e.properties ->> 'plat' AS platform, a.region, a.industry, a.segment::text
    FROM marts.fct_events e JOIN marts.dim_accounts a USING (account_id)
    WHERE e.occurred_at >= '2026-07-01' AND e.occurred_at < '2026-09-01'""",
]


def incidents():
    lines = (SHARED / "data/root-causes/incidents.jsonl").read_text(encoding="utf-8").splitlines()
    for incident in map(json.loads, lines):
        columns, rows = incident["columns"], incident["rows"]
        places = [columns.index(name) for name in Amounts._fields]
        others = [n for n in range(len(columns)) if n not in places]
        cube = Cube(
            tuple(columns[n] for n in others),
            [tuple(row[n] for n in others) for row in rows],
            [Amounts(*(Decimal(row[n]) for n in places)) for row in rows],
            is_ratio=True,
        )
        yield cube, incident["causes"]


def f1(cases) -> float:
    right = named = labelled = 0
    for cube, causes in cases:
        found = [dict(cause.slice) for cause in find_causes(cube)]
        right += sum(each in causes for each in found)
        named, labelled = named + len(found), labelled + len(causes)
    return 2 * right / (named + labelled)


def record_sets():
    with closing(
        sqlite3.connect(f"file:{SHARED}/data/sakila/sakila.sqlite?mode=ro", uri=True)
    ) as db:
        cursor = db.execute(SAKILA)
        sets = [([column[0] for column in cursor.description[2:]], cursor.fetchall())]
    with new_database("postgres", None) as warehouse:
        warehouse.run((SHARED / "data/warehouse/warehouse.sql").read_text(encoding="utf-8"))
        for query in WAREHOUSE:
            rows = warehouse.run(query)
            sets.append((warehouse.headers[2:], rows))
    return [(names, _summed(rows)) for names, rows in sets]


def _summed(rows):
    cells = defaultdict(lambda: [0.0, 0.0])
    for is_later, amount, *key in rows:
        cells[tuple(key)][is_later] += float(amount)
    return dict(cells)


def planted(sets, seed):
    """The real later period, scaled as a whole by up to 3%, with a slice of 4% to 40% changed.

    Every fourth has no such slice, and is scaled by up to 30% instead.
    """
    chance = random.Random(seed)
    names, cells = chance.choice(sets)
    whole = [sum(pair[n] for pair in cells.values()) for n in (0, 1)]
    cause, inside = {}, set()
    while seed % 4 and not 0.04 <= sum(cells[key][1] for key in inside) / whole[1] <= 0.4:
        example = chance.choice(list(cells))
        places = chance.sample(range(len(names)), chance.choice([1, 1, 2, 2, 3]))
        cause = {names[n]: example[n] for n in places}
        inside = {key for key in cells if all(key[n] == example[n] for n in places)}
    drift = whole[0] / whole[1] * (1 + chance.uniform(-1, 1) * (0.03 if cause else 0.3))
    factor = chance.choice([chance.uniform(0, 0.5), chance.uniform(1.7, 3)])
    amounts = [
        Amounts(Decimal(before), Decimal(after * drift * (factor if key in inside else 1)))
        for key, (before, after) in cells.items()
    ]
    return Cube(tuple(names), list(cells), amounts), cause


def planted_results(sets, seeds) -> Counter:
    results = Counter()
    for seed in seeds:
        cube, cause = planted(sets, seed)
        found = [dict(each.slice) for each in find_causes(cube)]
        results[bool(cause), found[:1] == [cause] if cause else not found] += 1
    return results


def main() -> None:
    cases = list(incidents())
    for name, part in (("even", cases[::2]), ("odd", cases[1::2]), ("all", cases)):
        print(f"F1 on {name} incidents: {f1(part):.2f}")
    results = planted_results(record_sets(), range(1_000, 1_000 + PLANTED))
    for has_cause, what in ((True, "the planted cause first"), (False, "nothing named")):
        right = results[has_cause, True]
        print(f"{what}: {right} of {right + results[has_cause, False]}")


if __name__ == "__main__":
    main()
