"""The search for the slices that account for a change, on cells made up here."""

import random
from decimal import Decimal
from itertools import product

import pytest

from core.reports.change.causes import Amounts, Cube, contribution, effects, find_causes

REGIONS, PLANS, DEVICES = ("EU", "US", "ASIA", "LATAM"), ("free", "team", "pro"), "abcde"


def cube_with(factor_of, seed=1):
    """The US is ten times as large as the others. Every cell varies by a few percent."""
    chance = random.Random(seed)
    keys, amounts = list(product(REGIONS, PLANS, DEVICES)), []
    for key in keys:
        before = chance.randint(800, 1200) * (10 if key[0] == "US" else 1)
        after = round(before * factor_of(*key) * chance.gauss(1, 0.02))
        amounts.append(Amounts(Decimal(before), Decimal(after)))
    return Cube(("region", "plan", "device"), keys, amounts)


def slices(cube):
    return [dict(cause.slice) for cause in find_causes(cube)]


@pytest.mark.parametrize("seed", range(5))
def test_a_slice_that_is_merely_large_is_no_cause(seed):
    assert slices(cube_with(lambda *_: 0.8, seed)) == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "cause",
    [
        {"region": "EU"},
        {"region": "US", "plan": "team"},
        {"region": "US", "plan": "pro", "device": "c"},
    ],
)
@pytest.mark.parametrize("factor", [0, 0.3, 2.5])
def test_a_cause_is_named_no_wider_and_no_narrower_than_it_is(cause, factor, seed):
    cube = cube_with(lambda *key: factor if set(cause.values()) <= set(key) else 1, seed)

    assert slices(cube) == [cause]


def test_two_causes_are_both_named():
    cube = cube_with(lambda region, *_: {"EU": 0.2, "ASIA": 0.5}.get(region, 1))

    assert slices(cube) == [{"region": "EU"}, {"region": "ASIA"}]


def test_the_parts_of_a_ratio_add_up_to_its_change():
    chance = random.Random(2)
    for _ in range(50):
        parts = [Amounts(*(Decimal(chance.randint(0, 60)) for _ in range(4))) for _ in range(6)]
        whole = Amounts.of(parts)
        before, after = whole.levels(is_ratio=True)

        added = sum(contribution(part, whole, is_ratio=True) for part in parts)

        assert added == pytest.approx(after - before)


def test_a_ratio_can_fall_by_mix_while_no_rate_does():
    visits = {"ads": (1_000, 5_000), "mail": (1_000, 1_000), "search": (2_000, 2_000)}
    rates = {"ads": Decimal("0.01"), "mail": Decimal("0.1"), "search": Decimal("0.1")}
    parts = [
        Amounts(b * rates[k], a * rates[k], Decimal(b), Decimal(a)) for k, (b, a) in visits.items()
    ]
    cube = Cube(("channel",), [(name,) for name in visits], parts, is_ratio=True)

    [cause] = find_causes(cube)
    rate, mix = effects(cause.amounts, cube.whole)

    assert (cause.slice, rate) == ({"channel": "ads"}, 0)
    assert mix < 0
