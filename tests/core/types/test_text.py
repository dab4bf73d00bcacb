import pytest

from core.types.text import counted, listed, without_list_mark


@pytest.mark.parametrize(
    ("line", "item"),
    [
        ("1. Who sells?", "Who sells?"),
        ("**2.** Who sells?", "Who sells?"),
        ("### 3)Who sells?", "Who sells?"),
        ("  - Acme | sells | tea", "Acme | sells | tea"),
        ("•Who sells?", "Who sells?"),
        ("2.5% of what?", "2.5% of what?"),
        ("$500 or more: how many?", "$500 or more: how many?"),
        ("¿Quién vende?", "¿Quién vende?"),
        ("-5 | is | cold", "-5 | is | cold"),
    ],
)
def test_a_list_mark_goes_and_the_item_stays_whole(line, item):
    assert without_list_mark(line) == item


def test_counts_and_lists_read_as_english():
    counts = [counted(1, "entity"), counted(1200, "entity"), counted(0, "day")]
    assert counts == ["1 entity", "1,200 entities", "0 days"]
    assert (listed("ab", 2), listed("abcd", 2)) == ("a, b", "a, b and 2 more")
