"""A spreadsheet as people save it gives the table that a clean one gives, or names the cause."""

import csv
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
import xlsxwriter

from core.documents.readers.text import Unreadable
from core.tables.loading import load
from core.tables.tasks import LoadTask
from tests.support.servers import shared_path
from tests.support.spreadsheets import workbook

HEADER = "Account,Zip,Day,Amount,Share\n"
BODY = "Zoë,01067,2026-01-13,1234.50,0.125\nBjörn,10115,2026-02-01,-20.00,0.5\n"
BODY += "Ada,20095,2026-03-02,,1\n"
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
        f"Sales report,,,,\nExported:,2026-04-01,,,\n\n{HEADER}{BODY}\nSource: the "
        f"CRM\nOwner:,Ann\n",
        f"Sales report\n{HEADER}{BODY}* Before tax\n",
        f"{HEADER}{BODY}Total,,,1214.50,\n",
        f"{HEADER}{BODY},,,1214.50,\n",
        f"{HEADER}{BODY}\n,,Grand total:,1214.50,1.625\n",
        HEADER + BODY.replace("Ada", HEADER + "Ada"),
        HEADER + BODY.replace("2026-01-13", '"Jan 13th, 2026"').replace("2026-02-01", "1-Feb-26"),
        HEADER + BODY.replace("2026-01-13", "2026/1/13").replace("2026-02-01", "2026年2月1日"),
        HEADER + BODY.replace("1234.50", "１２３４．５０"),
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
        ("who,n,paid\n,,EUR\nAnn,1,2\n", ["who", "n", "paid EUR"], [("Ann", 1, 2)]),
        ("who,cost\n,$000\na,12\n", ["who", "cost $000"], [("a", 12)]),
        ("version,n\n1.10,5\n1.1,7\n", ["version", "n"], [("1.10", 5), ("1.1", 7)]),
        (
            'Q1,Q2\nAge?,Score?\n"{""id"":1}","{""id"":2}"\n31,4\n',
            ["Q1 Age?", "Q2 Score?"],
            [(31, 4)],
        ),
        (
            "who,n,,FX,1.1\na,10\nb,25\n",
            ["who", "n", "FX", "1.1"],
            [("a", 10, None, None), ("b", 25, None, None)],
        ),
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
    text = (
        "Item,Units,Cost\nFruit,,\nApple,1,10\nPear,2,25\nFruit "
        "total,3,35\n\nNuts,,\nPecan,4,7\nSubtotal,4,7\nTOTAL,7,42\n"
    )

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
        "day,memo,n\n"
        + "".join(f"2026-01-1{n},Taxi,23.5{n}\n" for n in range(5))
        + "2026-01-31,Card,117.60\n",
        "day,payee,n,qty\n2026-01-13,Costco,25,1\n2026-01-14,Total Wine,80.10,1\n",
        "rating,n\nExcellent,40\nGood,31\nAverage,17\nPoor,5\n",
        "name,n,,,\na,10,,Total,76\nb,25,,,\nc,41,,,\n",
        "shop,a,b\nA,100,10\nB,200,20\nC,300,30\nD,600,60\n",
    ],
)
def test_a_row_that_only_looks_like_a_total_is_kept(read, text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "total", ["Gesamtergebnis,35,0", "Totalt,35,", "All,35,", "Total,35,\nAverage,17.5,"]
)
def test_other_labels_of_a_total(read, total):
    assert read(f"Item,Debit,Credit\nPen,10,\nInk,25,\n{total}\n") == [
        ("Pen", 10, None),
        ("Ink", 25, None),
    ]
    assert not read.tables[0].doubt


def test_a_row_that_may_add_up_the_others_is_kept_with_a_doubt(read):
    assert len(read("Month,n\nJan,1000\nFeb,2000\nMar,1500\nQ1,4500\nApr,1200\n")) == 5
    assert "line 5 (“Q1”), which may be a total" in read.tables[0].doubt


def test_a_pivot_table_gets_its_labels_back(read):
    text = (
        "Region,Fruit,n\nEast,Apple,1\n,Pear,2\nEast Total,,3\nWest,Apple,3\n,Pear,4\nWest "
        "Total,,7\n"
    )

    assert [row[0] for row in read(text)] == ["East", "East", "West", "West"]


def test_formats_that_change_a_value_are_kept(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["zip", "paid"])
        for row, code in enumerate(['"$"#,##0.00', "#,##0.00 [$€-407]"], start=1):
            sheet.write(row, 1, 2134, book.add_format({"num_format": "00000"}))
            sheet.write(row, 2, 1.125, book.add_format({"num_format": code}))

    assert read(file.getvalue(), ".xlsx") == [("02134", 1.125, "$"), ("02134", 1.125, "€")]


def test_years_of_two_digits_are_not_put_far_ahead(read):
    assert read("born\n13/05/65\n21/11/03\n") == [(date(1965, 5, 13),), (date(2003, 11, 21),)]
    assert "I read 13/05/65 as 1965-05-13" in read.notes


def test_a_merged_label_holds_for_each_row_and_a_merged_amount_counts_once(read):
    rows = [["Team", "Budget", "Name"], ["Red", 100, "Ann"], ["", "", "Bo"], ["Blue", 7, "Cy"]]

    found = read(workbook({"A": rows}, merged=["A2:A3", "B2:B3"]), ".xlsx")

    assert found == [("Red", 100, "Ann"), ("Red", None, "Bo"), ("Blue", 7, "Cy")]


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
        ("Actuals\na,b\nx,1\n\nBudget\na,b\nx,3\n", "another starts at line 6"),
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
