import csv
import io
import random
from datetime import date
from decimal import Decimal

import pytest

from bot.render.csv_export import csv_file
from core.types.reply import Overflow, Table

LONG = Table(("n",), (("é",), ("two\nlines",)), Overflow([(3,), (4,)]))


def export(table, most_bytes=None):
    made = csv_file(table, most_bytes)
    with made.file:
        data = made.file.read()
    header, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    assert (made.size, made.rows, header) == (len(data), len(rows), list(table.columns))
    return data, rows


def field(cell):
    return export(Table(("value",), ((cell,),)))[1][0][0]


def test_the_overflow_follows_the_rows_every_time():
    assert export(LONG)[1] == export(LONG)[1] == [["é"], ["two\nlines"], ["3"], ["4"]]


@pytest.mark.parametrize(("most_bytes", "count"), [(29, 4), (28, 3), (23, 2), (22, 1), (9, 0)])
def test_only_whole_rows_are_kept_within_a_size(most_bytes, count):
    data, rows = export(LONG, most_bytes)
    assert rows == export(LONG)[1][:count]
    assert len(data) <= most_bytes


def test_a_first_header_id_comes_after_the_mark():
    assert (
        export(Table(("ID", "zip"), ((1, "02138"),)))[0] == b'\xef\xbb\xbfID,zip\r\n1,"02138\t"\r\n'
    )


@pytest.mark.parametrize(
    "cell",
    [
        *("00123", " 007", "123456789012", "12345678901234567890", "12E3", "(5)", "01.5"),
        *("1-2", "3/4", "1 1/2", "2011-12", "1.2.3", "03/04/2024", "3:1", "MARCH1", "2-Sep"),
        *(10**15, 12345678901234567890, Decimal("12345678901234567890")),
    ],
)
def test_what_excel_would_change_ends_with_a_tab(cell):
    assert field(cell) == f"{cell}\t"


@pytest.mark.parametrize(
    "cell",
    [
        *(-5, -0.25, 1e-07, 10**15 - 1, Decimal("-0.30"), Decimal("4.2006673312979002")),
        *("0", "12345", "-5", "12.50", "2024-01-05", "2024-01-05 10:00:00", "08:30:00"),
        *(date(2024, 1, 5), "May", "Market 1", "555-1234", "10.0.0.1", "A-007", "1 Main St"),
    ],
)
def test_all_else_is_written_as_it_is(cell):
    assert field(cell) == str(cell)


@pytest.mark.parametrize("cell", ["-1-2", "-007", "+49 30 1234", "-5\n=1", float("-inf")])
def test_a_sign_before_anything_but_a_number_is_defused(cell):
    assert field(cell) == f"'{cell}"


def test_any_text_reads_back():
    chance = random.Random(1)

    def text():
        return "x" + "".join(chance.choices('a,;"\r\n\t é😀', k=chance.randrange(6)))

    rows = [[text(), "", text()] for _ in range(300)]
    assert export(Table(("a", "b", "c"), tuple(map(tuple, rows))))[1] == rows
    assert export(Table(("a",), ((None,),)))[1] == [[""]]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        (1234567890123456.0, "1234567890123456\t"),
        (0.1234567890123456, "0.1234567890123456"),
        (100000000000.0001, "100000000000.0001"),
        (0.1 + 0.2, "0.3"),
        ({"n": [Decimal("0.12345678901234567891")]}, '{"n": [0.12345678901234567891]}'),
    ],
)
def test_no_digit_is_lost(cell, written):
    assert field(cell) == written
