import csv
import io
import re
from datetime import date

import pytest

from core.demo.northwind import read_northwind
from core.types.errors import BadInput


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def resaved(text, **dialect):
    """As a spreadsheet saves it: every row as long as the longest."""
    rows = list(csv.reader(io.StringIO(text)))
    width = max(map(len, rows))
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(row + [""] * (width - len(row)) for row in rows)
    return output.getvalue()


def test_values_are_typed_and_unquoted_commas_rejoined(tiny_folder):
    graph = read_northwind(tiny_folder)

    order = graph.orders[0]
    assert (order["shipAddress"], order["shipCountry"]) == ("2, rue Neuve", "France")
    assert (order["orderDate"], order["shippedDate"]) == (date(2020, 7, 4), None)
    assert (order["orderID"], order["shipPostalCode"], order["freight"]) == ("901", "05900", 32.38)
    assert [product["discontinued"] for product in graph.products] == [False, True]
    assert graph.suppliers[0]["companyName"] == "Brine, Ltd."
    assert graph.rejoined == 2


def test_a_product_description_is_kept_if_there_is_one(tiny_folder):
    path = tiny_folder / "products.csv"
    header, first, second = path.read_text().splitlines()
    path.write_text(f'{header},description\n{first},"Crisp,\nsour"\n{second},NULL\n')

    products = read_northwind(tiny_folder).products

    assert [product["description"] for product in products] == ["Crisp,\nsour", None]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: "\ufeff" + resaved(text), id="excel"),
        pytest.param(lambda text: resaved(text, delimiter="\t"), id="tabs"),
        pytest.param(lambda text: resaved(text, quoting=csv.QUOTE_ALL), id="all quoted"),
        pytest.param(
            lambda text: resaved(text, delimiter=";").replace("18.50", "18,5"), id="decimal comma"
        ),
        pytest.param(lambda text: f"Export of May\n\n{text}\n,,,\n", id="title and empty rows"),
        pytest.param(lambda text: text.replace("ID,", "_id,"), id="header spelling"),
        pytest.param(lambda text: text.replace("NULL", ""), id="empty for NULL"),
        pytest.param(lambda text: text.replace(" ", "\xa0"), id="non-breaking spaces"),
        pytest.param(
            lambda text: re.sub(r"(?m)(?<![^,\n])(9\d\d|\d)(?=,\S|$)", r"\1.0", text),
            id="whole numbers with a point",
        ),
    ],
)
def test_files_saved_another_way_give_the_same_graph(tiny_folder, save):
    original = read_northwind(tiny_folder)
    for path in tiny_folder.iterdir():
        path.write_text(save(path.read_text("utf-8")), "utf-8", newline="")

    assert read_northwind(tiny_folder) == original


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("products", "18.50", "cheap", "line 2: unitPrice 'cheap' is not a plain number"),
        ("products", "18.50", '"1,850"', "line 2: unitPrice '1,850' is not a plain number"),
        ("products", "18.50", "NaN", "line 2: unitPrice 'NaN'"),
        ("products", ",39,", ",3.9,", "line 2: unitsInStock '3.9' is not a whole number"),
        ("products", "0,0,0,1", "0,0,0,2", "line 3: discontinued '2' is neither"),
        ("products", "902,Capers", "901,Capers", "line 3: productID '901' is on line 2 too"),
        ("products", "902,Capers", ",Capers", "line 3: productID is missing"),
        ("products", "Capers,901", "Capers,7", "line 3: supplierID '7' is not in suppliers.csv"),
        ("products", "Capers", "Capers,small", "line 3: the row '902,Capers,small,"),
        ("products", "Capers", '"Capers', "line 3: '902,\"Capers,"),
        ("products", "unitPrice", "cost", "line 1: the header has no column unitPrice"),
        ("products", "discontinued", "discontinued,unitPrice", "line 1: the header has unitPrice"),
        ("orders", "2020-07-05", "7/5/2020", "line 3: orderDate '7/5/2020' is not a date"),
        ("orders", "2020-07-05", "00:00.0", "line 3: orderDate '00:00.0' is not a date"),
        ("orders", "2020-07-05", "2020-02-30", "line 3: orderDate '2020-02-30'"),
        ("orders", "902,TEST1", "Total,", "line 3: customerID is missing"),
        ("orders", "05900,France", "05900", "line 2: shipAddress '2, rue Neuve' seems split"),
        ("order-details", ",0.15", ",15", "line 3: discount '15' is more than 1"),
        ("order-details", ",0.15", "", "line 3: the row '901,902,7.00,1' has 4 fields"),
        ("order-details", "901,902", "901,901", "line 3: orderID '901' with productID '901' is"),
    ],
)
def test_a_bad_row_is_named_with_file_line_and_value(tiny_folder, file, old, new, message):
    edit(tiny_folder / f"{file}.csv", old, new)

    with pytest.raises(BadInput) as caught:
        read_northwind(tiny_folder)

    assert f"{file}.csv, {message}" in str(caught.value)


def test_a_column_added_across_a_split_row_is_named(tiny_folder):
    path = tiny_folder / "orders.csv"
    rows = list(csv.reader(path.read_text().splitlines()))
    path.write_text("\n".join(",".join([*row[:14], "remarks", *row[14:]]) for row in rows))

    with pytest.raises(BadInput, match=r"orders\.csv, line 2: .* added column 'remarks'"):
        read_northwind(tiny_folder)


def test_many_bad_rows_are_listed_up_to_a_limit(tiny_folder):
    with (tiny_folder / "order-details.csv").open("a") as file:
        file.write("902,901,free,1,0\n" * 13)

    with pytest.raises(BadInput, match=r"(?s)line 4: .*line 13: .* has 3 more bad rows"):
        read_northwind(tiny_folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "customers.csv has no header"),
        (lambda data: data.splitlines()[0], "customers.csv has a header but no rows"),
        (lambda data: data.decode().encode("cp1252"), "customers.csv, line 2: .*0xe9.*CSV UTF-8"),
        (lambda data: data.decode().encode("utf-16"), "customers.csv, line 1: .*CSV UTF-8"),
    ],
)
def test_an_unusable_file_is_named(tiny_folder, change, message):
    path = tiny_folder / "customers.csv"
    path.write_bytes(change(path.read_bytes()))

    with pytest.raises(BadInput, match=message):
        read_northwind(tiny_folder)


def test_a_missing_file_is_named(tiny_folder):
    (tiny_folder / "orders.csv").unlink()

    with pytest.raises(BadInput, match=r"orders\.csv: No such file"):
        read_northwind(tiny_folder)
