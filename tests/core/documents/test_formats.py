"""Tables, equations, slides and mail, in each format that has them."""

import io
import re
import zipfile
from datetime import date
from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from core.documents.readers import formats
from core.types.options import KnowledgeOptions
from tests.support.documents import make_docx, make_pdf

YEARS = [["Office", "2023", "2024", "2025"], ["Oslo", "", "310", ""], ["Bergen", "120", "", "7"]]
BY_YEAR = ["Office: Oslo; 2024: 310", "Office: Bergen; 2023: 120; 2025: 7"]


def read(suffix, data):
    return formats.parse(
        suffix, data.encode() if isinstance(data, str) else data, KnowledgeOptions()
    )


def lines(suffix, data):
    return [line for p in read(suffix, data).passages for line in p.text.split("\n") if line]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def html(rows):
    return "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows) + "</table>"


def placed(rows, shift=0, top=700):
    """`shift` moves the figures off their headers."""
    return [
        (50 + 100 * column + shift * bool(row and column), top - 16 * row, text)
        for row, texts in enumerate(rows)
        for column, text in enumerate(texts)
    ]


def filled(table, rows):
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text


def word(rows):
    document = docx.Document()
    filled(document.add_table(len(rows), len(rows[0])), rows)
    return saved(document)


def slides(rows):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    filled(shapes.add_table(len(rows), len(rows[0]), 0, 0, 9000, 9000).table, rows)
    return saved(deck)


def strict(data):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as copy,
    ):
        for name in source.namelist():
            usual = rb"http://schemas.openxmlformats.org/(?!package)(\w+)/2006/"
            copy.writestr(
                name, re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", source.read(name))
            )
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "make"),
    [
        (".html", html),
        (
            ".md",
            lambda rows: "\n".join("|" + "|".join(r) + "|" for r in [rows[0], "----", *rows[1:]]),
        ),
        (".docx", word),
        (".docx", lambda rows: strict(make_docx([rows]))),
        (".pptx", slides),
        (".pptx", lambda rows: strict(slides(rows))),
        (".pdf", lambda rows: make_pdf([placed(rows)])),
        (".pdf", lambda rows: make_pdf([placed(rows, 60)])),
        (".pdf", lambda rows: make_pdf([placed(rows, -40)])),
    ],
)
def test_each_figure_keeps_its_year(suffix, make):
    assert lines(suffix, make(YEARS)) == BY_YEAR


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (html([["Founded", "1998"], ["Staff", "40"]]), ["Founded | 1998", "Staff | 40"]),
        (html([["A", "1", "", "2"], ["B", "", "3", ""]]), ["A | 1 |  | 2", "B |  | 3"]),
        (html([["A", "x", "1998"], ["B", "y", "2001"]]), ["A | x | 1998", "B | y | 2001"]),
        (
            html(
                [["", "2023/24", "2024/25"], ["A", "1", "2"], ["", "2020", "2021"], ["B", "3", "4"]]
            ),
            ["A; 2023/24: 1; 2024/25: 2", "B; 2020: 3; 2021: 4"],
        ),
        (
            "<table><tr><td><td colspan=4>Year<tr><td><td colspan=2>2024<td><td>2023"
            "<tr><td>Loss<td>$<td>(5<td>)<td>6",
            ["Loss; Year 2024: $(5); Year 2023: 6"],
        ),
        (
            html(
                [
                    ["Was", "2022", "2023"],
                    ["A", "1", "2"],
                    ["Plan", "2024", "2025"],
                    ["A", "3", "4"],
                ]
            ),
            ["Was: A; 2022: 1; 2023: 2", "Plan: A; 2024: 3; 2025: 4"],
        ),
        (
            "<table><tr><td><td colspan=2>2024<td colspan=2>2025<tr><td><td>In<td>Out<td>In<td>Out"
            "<tr><td>Oslo<td><td>2<td>3<td>4",
            ["Oslo; 2024 Out: 2; 2025 In: 3; 2025 Out: 4", "In"],
        ),
    ],
)
def test_a_header_is_told_from_values(page, expected):
    assert lines(".html", page) == expected


def test_a_pdf_table_goes_on_under_its_header_on_the_next_page():
    more = placed([["Graz", "", "", "9"], ["Lyon", "", "8", ""]])
    second = read(".pdf", make_pdf([placed(YEARS), more])).passages[1]
    assert second.place == "page 2"
    assert second.text.startswith("Office: Graz; 2025: 9\nOffice: Lyon; 2024: 8")


def test_a_second_pdf_table_has_its_own_header():
    other = [(50, 650, "Staff"), *placed([["Team", "Men", "All"], ["Sales", "1", "3"]], top=634)]
    assert lines(".pdf", make_pdf([placed(YEARS) + other])) == [
        *BY_YEAR,
        "Staff",
        "Team: Sales; Men: 1; All: 3",
    ]


def test_a_line_above_a_pdf_table_is_not_its_header():
    above = placed([["Acme", "Visitors", "", "Draft"]], top=716)
    assert lines(".pdf", make_pdf([above + placed(YEARS)])) == ["Acme Visitors Draft", *BY_YEAR]


def test_a_wrapped_pdf_cell_stays_in_its_row():
    row = [(50, 684, "Green tea from"), (50, 672, "the hills"), (150, 684, "4"), (250, 684, "5")]
    page = [*placed([["Item", "2023", "2024"]]), *row]
    assert lines(".pdf", make_pdf([page])) == ["Item: Green tea from the hills; 2023: 4; 2024: 5"]


def test_columns_of_prose_are_no_table():
    page = [
        (x, 700 - 12 * n, f"the column at {x} goes on and on") for x in (50, 320) for n in range(9)
    ]
    assert " ".join(lines(".pdf", make_pdf([page]))) == " ".join(text for *_, text in page)


def test_overprinted_bold_is_read_once():
    page = [(50 + 6.7 * n + shift, 700, c) for n, c in enumerate("BEEP") for shift in (0, 0.3)]
    assert lines(".pdf", make_pdf([page])) == ["BEEP"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<f><num>[1]</num><den>[2]</den></f>", "3 1/2"),
        ("[+4]<f><num>[1]</num><den>[2]</den></f>", "3+4 1/2"),
        ("[+]<f><num>[a+b]</num><den>[2]</den></f>[x]", "3+((a+b)/2)x"),
        ("[×]<sSup><e>[10]</e><sup>[-4]</sup></sSup>", "3×10^-4"),
        ("<rad><deg/><e>[x+1]</e></rad>", "3√(x+1)"),
        ("<d><e>[a-b]</e></d>", "3(a-b)"),
        (
            '<nary><naryPr><chr m:val="∑"/></naryPr><sub>[i]</sub><sup>[n]</sup><e>[i]</e></nary>',
            "3∑_i^n i",
        ),
    ],
)
def test_a_word_equation_keeps_its_meaning(markup, expected):
    runs = re.sub(r"\[(.*?)]", r"<r><t>\1</t></r>", markup)
    inside = re.sub(r"<(/?)", r"<\1m:", runs)
    document = docx.Document()
    document.add_paragraph("3")._p.append(parse_xml(f"<m:oMath {nsdecls('m')}>{inside}</m:oMath>"))
    assert lines(".docx", saved(document)) == [expected]


def test_a_raised_minus_in_word_is_an_exponent():
    document = docx.Document()
    paragraph = document.add_paragraph("10")
    for text in "-12":
        paragraph.add_run(text).font.superscript = True
    assert lines(".docx", saved(document)) == ["10^-12"]


def test_an_equation_in_a_page_keeps_its_meaning():
    half, square = "<mfrac><mn>1</mn><mn>2</mn></mfrac>", "<msup><mi>x</mi><mn>2</mn></msup>"
    assert lines(".html", f"<p>Take <math>{half}{square}</math>") == ["Take (1/2)x^2"]


def test_a_page_is_read_in_the_encoding_that_it_names():
    page = '<meta charset="windows-1251"><p>Отчёт'
    assert lines(".html", page.encode("cp1251")) == lines(".html", page) == ["Отчёт"]


def test_slides_are_cited_by_number_with_their_notes_and_charts():
    deck = pptx.Presentation()
    first, hidden = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text, hidden.shapes.title.text = "Churn", "Draft"
    first.notes_slide.notes_text_frame.text = "Say sorry."
    hidden.element.set("show", "0")
    data = CategoryChartData(number_format="0%")
    data.categories = [date(2024, 1, 1), date(2024, 2, 1)]
    data.add_series("Lost", [None, 0.07])
    first.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9000, 9000, data)
    reading = read(".pptx", saved(deck))
    assert [(p.place, p.text) for p in reading.passages] == [
        ("slide 1", "Churn\nLost, 2024-02-01: 7%"),
        ("slide 1, notes", "Say sorry."),
    ]
    assert reading.omissions == ("Slide 2 is hidden, and left out.",)


def test_an_email_is_read_once_and_names_what_is_attached():
    message, forwarded = EmailMessage(), EmailMessage()
    message["From"], message["Subject"], forwarded["From"] = (
        "a@example.com",
        "Grüße",
        "b@example.com",
    )
    forwarded.set_content("Отчёт", charset="koi8-r")
    message.set_content("Oslo 310")
    message.add_alternative(html(YEARS), subtype="html")
    message.add_attachment(b"x", "application", "pdf", filename="lease.pdf")
    message.add_attachment(forwarded)
    assert lines(".eml", bytes(message)) == [
        *("From: a@example.com", "Subject: Grüße"),
        *BY_YEAR,
        *("From: b@example.com", "Отчёт"),
    ]
    assert "lease.pdf" in read(".eml", bytes(message)).omissions[0]
