"""A PowerPoint presentation, slide by slide: text, tables, charts' data, diagrams and notes."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import pptx
from pptx.oxml import parse_xml

from core.documents.passages import ParsedDocument
from core.documents.readers.equations import Element, local_name, office_equation
from core.documents.readers.office import office_package
from core.documents.readers.tables import Row, TableCell, could_be_header, table_lines
from core.documents.readers.text import (
    Paragraph,
    check_length,
    chunk,
    only_pictures,
    pages_are,
)
from core.types.options import KnowledgeOptions
from core.types.text import one_line, storable

_ON = ("1", "true")
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
# The same on every slide.
_FURNITURE = ("sldNum", "dt", "sldImg")
_TITLE_CHARACTERS = 200


def read_pptx(data: bytes, options: KnowledgeOptions) -> ParsedDocument:
    blocks: list[Paragraph] = []
    hidden, pictures = [], []
    characters = 0
    with office_package(data, "a PowerPoint presentation", options.file_bytes) as package:
        for number, slide in enumerate(pptx.Presentation(package).slides, 1):
            if slide.element.get("show") in ("0", "false"):
                hidden.append(number)
                continue
            found = list(_paragraphs(slide, f"slide {number}"))
            if not found and slide.element.xpath(".//p:pic"):
                pictures.append(number)
            characters += sum(len(block.text) for block in found)
            check_length(characters, options.file_characters)
            blocks += found
    if pictures and not blocks:
        raise only_pictures()
    causes = ((hidden, "hidden, and left out."), (pictures, "only pictures, with no text to read."))
    omissions = (f"{pages_are('Slide', numbers)} {cause}" for numbers, cause in causes if numbers)
    return ParsedDocument(tuple(chunk(blocks)), tuple(omissions))


def _paragraphs(slide: Any, place: str) -> Iterator[Paragraph]:
    title = slide.shapes.title
    heading = one_line(storable(" ".join(_lines(title.element, slide)))) if title else ""
    pages = {place: slide}
    if slide.has_notes_slide:
        pages[f"{place}, notes"] = slide.notes_slide
    for where, page in pages.items():
        for line in _lines(page.element, page):
            if text := storable(line).strip():
                yield Paragraph(text, where, heading[:_TITLE_CHARACTERS], item=True)


def _lines(element: Element, page: Any) -> Iterator[str]:
    """python-pptx's shapes leave out those with an equation, and diagrams."""
    name = local_name(element)
    placeholder = element.find("{*}nvSpPr/{*}nvPr/{*}ph")
    if name == "Fallback" or (placeholder is not None and placeholder.get("type") in _FURNITURE):
        return
    if name == "p":
        yield _text(element)
    elif name == "tbl":
        yield from table_lines(_rows(element))
    elif name == "chart" and (link := element.get(f"{_RELATION}id")):
        yield from _chart_lines(parse_xml(page.part.related_part(link).blob), page)
    elif name == "relIds":
        diagram = page.part.related_part(element.get(f"{_RELATION}dm"))
        yield from _lines(parse_xml(diagram.blob), page)
    else:
        for child in element:
            yield from _lines(child, page)


def _text(element: Element) -> str:
    name = local_name(element)
    if name == "oMath":
        return f" {office_equation(element)} "
    if name in ("t", "br", "Fallback"):
        return {"t": element.text or "", "br": "\n"}.get(name, "")
    text = "".join(map(_text, element))
    style = element.find("{*}rPr")
    if style is not None and text.strip():
        if style.get("strike", "noStrike") != "noStrike":
            return f"~~{text}~~"
        if style.get("baseline", "0")[0] not in "0-" and text.lstrip("-−")[:1].isdigit():
            return f"^{text}"
    return f"{text}\n" if name == "p" else text


def _rows(table: Element) -> list[Row]:
    """Every place has a cell, also one that a merged cell covers."""
    rows: list[Row] = []
    style = table.find("{*}tblPr")
    has_header = style is not None and style.get("firstRow") in _ON
    for source in table.iterfind("{*}tr"):
        row: Row = []
        for box in source.iterfind("{*}tc"):
            if box.get("hMerge") in _ON and row:
                row.append(row[-1])
            elif box.get("vMerge") in _ON and rows and len(row) < len(rows[-1]):
                row.append(rows[-1][len(row)])
            else:
                row.append(TableCell(_text(box)))
        rows.append(row)
    # New tables have this style whatever their first row holds, so a row of figures is no header.
    if has_header and rows and could_be_header([cell.text for cell in rows[0]]):
        for cell in rows[0]:
            cell.header = True
    return rows


def _chart_lines(chart: Element, page: Any) -> Iterator[str]:
    """A line for each point, from the copy of its data that a chart keeps."""
    for title in chart.iterfind(".//{*}title"):
        yield from _lines(title, page)
    is_1904 = chart.find("{*}date1904[@val='1']") is not None
    for series in chart.iterfind(".//{*}ser"):
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        labels = _points(series, "cat", is_1904) or _points(series, "xVal", is_1904)
        values = _points(series, "val", is_1904) or _points(series, "yVal", is_1904)
        for index, value in values.items():
            label = ", ".join(filter(None, (name, labels.get(index))))
            yield f"{label}: {value}" if label else value


def _points(series: Element, axis: str, is_1904: bool) -> dict[int, str]:
    """An outer category, such as the year of a quarter, is stated only at its first point."""
    form = re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", series.findtext(f"{{*}}{axis}//{{*}}formatCode", ""))
    levels = [
        {int(point.get("idx")): point.findtext("{*}v", "") for point in level.iterfind(".//{*}pt")}
        for level in series.findall(f"{{*}}{axis}//{{*}}lvl") or series.findall(f"{{*}}{axis}")
    ]
    current = [""] * len(levels)
    points = {}
    for index in sorted(levels[0]) if levels else ():
        current = [level.get(index, before) for level, before in zip(levels, current, strict=True)]
        points[index] = _shown(" ".join(reversed(current)), form, is_1904)
    return points


def _shown(value: str, form: str, is_1904: bool) -> str:
    if not re.fullmatch(r"-?\d+(\.\d+)?(E[-+]?\d+)?", value, re.IGNORECASE):
        return value
    if re.search("yy|mmm|dd", form):
        return str((date(1904, 1, 1) if is_1904 else date(1899, 12, 30)) + timedelta(float(value)))
    return f"{float(value) * 100:.12g}%" if "%" in form else f"{float(value):.15g}"
