"""A spreadsheet as people save it gives the table that a clean one gives, or names the cause."""

import csv
import zipfile
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

from core.documents.readers.text import Unreadable
from core.tables.loading import load
from core.tables.tasks import LoadTask
from tests.support.servers import shared_path
from tests.support.spreadsheets import workbook

HEADER = "Account,Zip,Day,Amount,Share\n"
BODY = "Zoë,01067,2026-01-13,1234.50,0.125\nBjörn,10115,2026-02-01,-20.00,0.5\nAda,20095,2026-03-02,,1\n"
ROWS = [
    ("Zoë", "01067", date(2026, 1, 13), Decimal("1234.5"), Decimal("0.125")),
    ("Björn", "10115", date(2026, 2, 1), -20, Decimal("0.5")),
    ("Ada", "20095", date(2026, 3, 2), None, 1),
]
GERMAN = (
    "Account;Zip;Day;Amount;Share\r\nZoë;01067;13.01.2026;1.234,50 €;12,5 %\r\n"
    "Björn;10115;01.02.2026;-20,00 €;50 %\r\nAda;20095;02.03.2026;-;100 %\r\n"
)
AMERICAN = (
    HEADER + 'Zoë,01067,1/13/26,"$1,234.50 ",12.5%\nBjörn,10115,2/1/26,($20.00),50%\n'
    "Ada,20095,3/2/26,n/a,100%\n"
)


@pytest.fixture
def read(tmp_path):
    def loaded(content, suffix=".csv", styles=(), most_cells=10**6):
        path = tmp_path / "upload"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        limits = {"most_bytes": 10**6, "most_cells": most_cells}
        file = load(LoadTask(path=path, suffix=suffix, styles=styles, **limits))
        loaded.tables, loaded.notes = file.tables, " ".join([*file.notes, *file.tables[0].notes])
        loaded.names = [column.name for column in file.tables[0].columns]
        loaded.rows = lambda n: duckdb.read_parquet(str(tmp_path / f"{n}.parquet")).fetchall()
        return loaded.rows(0)

    return loaded


@pytest.mark.parametrize(
    "content",
    [
        HEADER + BODY,
        GERMAN.encode("cp1252"),
        "\ufeffsep=;\r\n" + GERMAN,
        AMERICAN,
        (HEADER + BODY).replace(",", "\t").encode("utf-16"),
        (HEADER + BODY).replace(",", " | "),
        (HEADER + BODY).replace("\n", "\r"),
        (HEADER + BODY).replace("\n", ",,\n,,,,,,\n"),
        "".join(f",{line}\n" for line in (HEADER + BODY).splitlines()),
        f"Sales report,,,,\nExported:,2026-04-01,,,\n\n{HEADER}{BODY}\nSource: the CRM\nOwner:,Ann\n",
        f"Sales report\n{HEADER}{BODY}* Before tax\n",
        f"{HEADER}{BODY}Total,,,1214.50,\n",
        f"{HEADER}{BODY},,,1214.50,\n",
        f"{HEADER}{BODY}\n,,Grand total:,1214.50,1.625\n",
        HEADER + BODY.replace("Ada", HEADER + "Ada"),
        HEADER + BODY.replace("2026-01-13", '"Jan 13th, 2026"').replace("2026-02-01", "1-Feb-26"),
        HEADER + BODY.replace("2026-01-13", "2026/1/13").replace("2026-02-01", "2026年2月1日"),
        HEADER + BODY.replace("-20.00", "20.00-").replace("1234.50", "1 234.50"),
    ],
)
def test_a_csv_gives_the_same_rows_however_it_was_saved(read, content):
    assert read(content) == ROWS
    assert read.names == HEADER.strip().split(",")


def test_shift_jis(read):
    assert read('商品,金額\r\n緑茶,"1,200円"\r\n紅茶,800円\r\n合計,2000円\r\n'.encode("cp932")) == [
        ("緑茶", 1200),
        ("紅茶", 800),
    ]


def test_a_workbook_gives_them_too(read):
    rows = [[*row[:3], row[3] and float(row[3]), float(row[4])] for row in ROWS]
    sheet = [[], ["", "Sales"], [], *([None, *row] for row in [HEADER.strip().split(","), *rows])]
    sheets = {"Sales": sheet, "Old": [["a"], [1]], "Empty": []}

    assert read(workbook(sheets, hidden=["Old"]), ".xlsx") == ROWS
    assert "hidden sheet Old" in read.notes
    assert "the text above it: “Sales”" in read.notes


TWO_ROWS = [["Region", "2025", "", "2026", ""], ["", "Units", "Revenue", "Units", "Revenue"]]


@pytest.mark.parametrize("form", ["csv", "csv, with the label below", "merged"])
def test_a_header_of_two_rows_names_each_column(read, form):
    top = [["", *TWO_ROWS[0][1:]], ["Region", *TWO_ROWS[1][1:]]] if "below" in form else TWO_ROWS
    rows = [*top, ["North", 1, 20, 3, 40], ["South", 5, 60, 7, 80]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)

    found = (
        read(workbook({"A": rows}, merged=["A1:A2", "B1:C1", "D1:E1"]), ".xlsx")
        if form == "merged"
        else read(text)
    )

    assert read.names == ["Region", "2025 Units", "2025 Revenue", "2026 Units", "2026 Revenue"]
    assert found == list(map(tuple, rows[2:]))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Region,2025,2026\nNorth,1,2\n", ["Region", "2025", "2026"], [("North", 1, 2)]),
        ("Region,2025\nNorth,1\nSouth,7\n", ["Region", "2025"], [("North", 1), ("South", 7)]),
        ("Ann,31\nBo,45\n", ["column_1", "column_2"], [("Ann", 31), ("Bo", 45)]),
        (
            "name,city\nAnn,\nBo,NA\nCy,\n",
            ["name", "city"],
            [("Ann", None), ("Bo", "NA"), ("Cy", None)],
        ),
        ("Amount\n1,5\n2,25\n", ["Amount"], [(1.5,), (2.25,)]),
        ("name\nAnn\nBo\n", ["name"], [("Ann",), ("Bo",)]),
        ("a,A,\n1,2,3\n", ["a", "A (2)", "column_3"], [(1, 2, 3)]),
        ('n,note\n1,"two\nlines, here"\n', ["n", "note"], [(1, "two\nlines, here")]),
        (
            "v,phone\n1.2.10,+4930123456\n1.3.11,+4940123456\n",
            ["v", "phone"],
            [("1.2.10", "+4930123456"), ("1.3.11", "+4940123456")],
        ),
        ("at,ok\n13/01/2026 2:30 PM,TRUE\n", ["at", "ok"], [(datetime(2026, 1, 13, 14, 30), True)]),
        (
            "name,city,n\nAnn,Oslo,\nBo,Rome,tbd\nCy,Graz,4\nDi,Bern,5\n",
            ["name", "city", "n", "n (text)"],
            [
                ("Ann", "Oslo", None, None),
                ("Bo", "Rome", None, "tbd"),
                ("Cy", "Graz", 4, None),
                ("Di", "Bern", 5, None),
            ],
        ),
        (
            "who,paid\nAnn,$5\nBo,€7\n",
            ["who", "paid", "paid currency"],
            [("Ann", 5, "$"), ("Bo", 7, "€")],
        ),
    ],
)
def test_small_tables(read, text, names, rows):
    assert (read(text), read.names) == (rows, names)


def test_subtotals_are_left_out_and_headings_become_a_column(read):
    text = "Item,Units,Cost\nFruit,,\nApple,1,10\nPear,2,25\nFruit total,3,35\n\nNuts,,\nPecan,4,7\nSubtotal,4,7\nTOTAL,7,42\n"

    assert read(text) == [
        ("Apple", 1, 10, "Fruit"),
        ("Pear", 2, 25, "Fruit"),
        ("Pecan", 4, 7, "Nuts"),
    ]
    assert "3 rows of totals: line 5" in read.notes
    assert not read.tables[0].doubt


@pytest.mark.parametrize(
    "text",
    [
        "shop,city,sales\nAldi,Essen,5\nTotal Wine,Bethesda,9\nLidl,Ulm,3\n",
        "shop,city,sales\nAldi,Essen,5\nLidl,Ulm,3\nTotal,Paris,9\n",
        "shop,a,b\nA,100,10\nB,200,20\nC,300,30\nD,600,60\n",
    ],
)
def test_a_row_that_only_looks_like_a_total_is_kept(read, text):
    assert len(read(text)) == text.count("\n") - 1


def test_a_merged_label_holds_for_each_row_and_a_merged_amount_counts_once(read):
    rows = [["Team", "Name", "Budget"], ["Red", "Ann", 100], ["", "Bo", ""], ["Blue", "Cy", 7]]

    found = read(workbook({"A": rows}, merged=["A2:A3", "C2:C3"]), ".xlsx")

    assert found == [("Red", "Ann", 100), ("Red", "Bo", None), ("Blue", "Cy", 7)]


@pytest.mark.parametrize(
    ("text", "style", "value"),
    [
        ("id,day\n1,01/02/2026\n", "day-first", date(2026, 2, 1)),
        ("id,day\n1,01/02/2026\n", "month-first", date(2026, 1, 2)),
        ("id;n\n1;1.234\n", "comma", 1234),
        ("id;n\n1;1.234\n", "point", Decimal("1.234")),
    ],
)
def test_what_could_be_read_in_two_ways_is_not_guessed(read, text, style, value):
    with pytest.raises(Unreadable, match=r"in the column \w+ could have"):
        read(text)

    assert read(text, styles=[style]) == [(1, value)]


def test_one_column_settles_another(read):
    assert read("a;b;c;d\n01/02/2026;1.234;25/12/2026;0,5\n")[0][:2] == (date(2026, 2, 1), 1234)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no header with rows"),
        ("a,b\n1,2\n3,4,5\n", "line 3: the row has 3 values for 2 columns"),
        ('a,b\n1,"2\n3,4\n', "line 2: .* double quotes"),
        ("a,b\nx,1\ny,2\n\nname,size\nz,3\n", "another starts at line 5"),
        ("a,b,,c,d\nx,1,,y,2\nz,3,,,\n", "another starts at “c”"),
        (
            "by,n,m\nx,100,3\ny,23,400\nTotal,123,403\nold,120,400\nnew,3,3\nTotal,123,403\n",
            "count everything twice",
        ),
        ("a,b\n" + "1,2\n" * 600, "more than 1,000 cells"),
    ],
)
def test_what_is_no_one_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content, most_cells=1_000)


def test_a_workbook_that_unpacks_to_too_much_is_refused(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 9_000_000)

    with pytest.raises(Unreadable, match="unpacks to 9,000,000 bytes"):
        read((tmp_path / "a.zip").read_bytes(), ".xlsx")


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods", ".parquet"])
def test_a_corrupt_file_is_called_so(read, suffix):
    with pytest.raises(Unreadable, match="is corrupt"):
        read(b"not this", suffix)


def test_parquet_keeps_its_types(read, tmp_path):
    duckdb.sql("SELECT '007' AS code, 1.5::DOUBLE AS n").write_parquet(str(tmp_path / "in"))

    assert read((tmp_path / "in").read_bytes(), ".parquet") == [("007", 1.5)]


def published(name):
    return shared_path(f"data/spreadsheets/{name}").read_bytes()


def test_published_payments_add_up_as_they_do_with_the_csv_module(read):
    data = published("10.January_2019.csv")
    values = [row["Value"] for row in csv.DictReader(data.decode().splitlines())]

    assert sum(row[-1] for row in read(data)) == sum(Decimal(v.replace(",", "")) for v in values)


@pytest.mark.parametrize(
    ("name", "table", "column", "stated"),
    [
        ("public-toilet-borough-grid.csv", 0, 2, 847),
        ("ozmarriage.xlsx", 0, 1, 7_817_247),
        ("ozmarriage.xlsx", 1, 1, 7_817_247),
    ],
)
def test_published_tables_come_to_the_totals_that_they_state(read, name, table, column, stated):
    read(published(name), name[name.rindex(".") :])

    assert sum(row[column] or 0 for row in read.rows(table)) == stated
