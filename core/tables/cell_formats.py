"""What an XLSX file shows of a cell, and the reader does not give: currencies and leading zeros."""

import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

Place = tuple[int, int]
"""A row's number, and a column's place from 0."""

_SIGN = re.compile(r"\[\$([^\]-]+)|([$€£¥₹₩])(?!-)")
_ZEROS = re.compile(r"0{2,}")
_BUILT_IN_DOLLARS = {"5": "$", "6": "$", "7": "$", "8": "$"}
_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)" s="(\d+)"(?: t="n")?>')
_BLOCK_BYTES = 2**24


def telling_formats(archive: zipfile.ZipFile, sheet: str) -> dict[Place, str]:
    """A currency's sign where its column has several, and zeros such as `00000`."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _styles(ElementTree.fromstring(archive.read("xl/styles.xml")))
    signs = {text for text in styles.values() if not _ZEROS.fullmatch(text)}
    wanted = {n: text for n, text in styles.items() if text not in signs or len(signs) > 1}
    by_column: dict[int, dict[Place, str]] = defaultdict(dict)
    if wanted:
        with archive.open(_part_of(archive, sheet)) as part:
            rest = b""
            while block := part.read(_BLOCK_BYTES):
                whole, _, rest = (rest + block).rpartition(b"</row>")
                for letters, row, style in _CELL.findall(whole):
                    if text := wanted.get(int(style)):
                        column = sum((c - 64) * 26**n for n, c in enumerate(letters[::-1])) - 1
                        by_column[column][int(row), column] = text
    return {
        place: text
        for cells in by_column.values()
        if len(own := set(cells.values())) > 1 or not own <= signs
        for place, text in cells.items()
    }


def _styles(root: ElementTree.Element) -> dict[int, str]:
    formats = dict(_BUILT_IN_DOLLARS)
    for each in root.iterfind("{*}numFmts/{*}numFmt"):
        code = each.get("formatCode", "")
        sign = _SIGN.search(code)
        text = (sign[1] or sign[2]) if sign else code if _ZEROS.fullmatch(code) else ""
        formats[each.get("numFmtId", "")] = text
    used = (formats.get(each.get("numFmtId", "")) for each in root.iterfind("{*}cellXfs/{*}xf"))
    return {number: text for number, text in enumerate(used) if text}


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    own = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"
