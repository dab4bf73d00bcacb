"""A Word document's text in reading order, as it stands with tracked changes accepted.

python-docx opens the package. Its paragraphs leave out tables, insertions, content controls, text
boxes and notes, so the XML is walked here.
"""

import re
from collections.abc import Iterator

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from core.documents.passages import ParsedDocument
from core.documents.readers.equations import Element, local_name, office_equation
from core.documents.readers.office import office_package
from core.documents.readers.tables import WIDEST_SPAN, Row, TableCell, table_lines
from core.documents.readers.text import DocumentOutline, only_pictures, split_text
from core.types.options import KnowledgeOptions

_BODY_LEVEL = 9
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, formatting, and the second copy of a text box that is kept for old programs.
_SKIPPED = frozenset({"del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback"})


def read_docx(data: bytes, options: KnowledgeOptions) -> ParsedDocument:
    with office_package(data, "a Word document", options.file_bytes) as package:
        return _Word(docx.Document(package), options.file_characters).read()


class _Word:
    def __init__(self, document: Document, limit: int) -> None:
        self._document = document
        self._outline = DocumentOutline(limit, "paragraph")
        self._styles = {style.get(qn("w:styleId")): style for style in document.styles.element}
        self._notes = {
            (f"{kind}Reference", note.get(qn("w:id"))): note
            for kind in ("footnote", "endnote")
            for part in self._parts(f"{kind}s")
            for note in part
        }

    def read(self) -> ParsedDocument:
        self._read_blocks(self._document.element.body)
        passages = list(self._outline.passages())
        if not passages and self._document.element.xpath("//w:drawing | //w:pict"):
            raise only_pictures()
        for kind in ("header", "footer"):
            for text in dict.fromkeys(map(self._text, self._parts(kind))):
                if any(map(str.isalpha, text)):
                    passages += split_text(text, f"page {kind}")
        return ParsedDocument(tuple(passages))

    def _parts(self, kind: str) -> Iterator[Element]:
        for link in self._document.part.rels.values():
            if link.reltype.endswith(f"/{kind}") and not link.is_external:
                yield parse_xml(link.target_part.blob)

    def _read_blocks(self, parent: Element) -> None:
        for block in _children(parent, "p", "tbl"):
            if local_name(block) == "p":
                self._read_paragraph(block)
            elif len(cells := list(_children(block, "tc"))) == 1:
                self._read_blocks(cells[0])
            else:
                for line in table_lines(self._rows(block)):
                    self._outline.add(line, item=True)

    def _read_paragraph(self, paragraph: Element) -> None:
        text = self._text(paragraph).strip()
        formats = [paragraph]
        style = self._styles.get(_value(paragraph, "pPr", "pStyle") or "Normal")
        while style is not None and style not in formats:
            formats.append(style)
            style = self._styles.get(_value(style, "basedOn") or "")
        level = next((level for level in map(_level, formats) if level is not None), _BODY_LEVEL)
        if level < _BODY_LEVEL:
            self._outline.heading(level, text)
        elif text:
            lists = (_value(source, "pPr", "numPr", "numId") for source in formats)
            item = next(filter(None, lists), "0") != "0"
            self._outline.add(f"- {text}" if item else text, item=item)

    def _rows(self, table: Element) -> list[Row]:
        rows: list[Row] = []
        for source in _children(table, "tr"):
            repeated = _is_on(source, "trPr", "tblHeader")
            row = [TableCell("")] * min(int(_value(source, "trPr", "gridBefore") or 0), WIDEST_SPAN)
            for box in _children(source, "tc"):
                runs = [run for run in _children(box, "r") if run.find(qn("w:t")) is not None]
                bold = all(_is_on(run, "rPr", "b") for run in runs)
                cell = TableCell(self._text(box), repeated or (bold and len(rows) < 2))
                continues = _value(box, "tcPr", "vMerge") in ("", "continue")
                if continues and not cell.text and rows and len(row) < len(rows[-1]):
                    cell = rows[-1][len(row)]
                row += [cell] * max(1, min(int(_value(box, "tcPr", "gridSpan") or 1), WIDEST_SPAN))
            rows.append(row)
        return rows

    def _text(self, element: Element) -> str:
        name = local_name(element)
        if name == "t":
            return element.text or ""
        if name in _SKIPPED or (name == "r" and _is_on(element, "rPr", "vanish")):
            return ""
        if name == "oMath":
            return _apart(element, office_equation(element))
        if name in _CHARACTERS:
            return _CHARACTERS[name]
        if name.endswith("noteReference"):
            note = self._notes.pop((name, element.get(qn("w:id"))), None)
            return "" if note is None else f" [{self._text(note).strip()}]"
        text = "".join(map(self._text, element))
        if name == "r" and text.strip() and _is_on(element, "rPr", "strike"):
            return f"~~{text}~~"
        if _is_raised(element) and not _is_raised(element.getprevious()):
            return f"^{text}" if re.match(r"[-−–+]?\d|[-−–]$", text) else text
        return f"\n{text}" if name == "p" else f"{text}\n" if name == "txbxContent" else text


def _is_raised(run: Element | None) -> bool:
    return run is not None and _value(run, "rPr", "vertAlign") == "superscript"


def _apart(equation: Element, text: str) -> str:
    """A 3 that is typed before the fraction 1/2 must not make it 31/2."""
    before, after = (
        "".join(next((list(e.itertext("{*}t")) for e in siblings if e.findall(".//{*}t")), []))
        for siblings in (equation.itersiblings(preceding=True), equation.itersiblings())
    )
    return " " * before[-1:].isalnum() + text + " " * after[:1].isalnum()


def _level(source: Element) -> int | None:
    """From 0 for Heading 1. A built-in style has its English name in every language."""
    if level := _value(source, "pPr", "outlineLvl"):
        return int(level)
    found = re.fullmatch(r"heading ([1-9])", (_value(source, "name") or "").lower())
    return int(found[1]) - 1 if found else None


def _children(parent: Element, *names: str) -> Iterator[Element]:
    """The nearest elements of these names, through any that wrap them."""
    for child in parent:
        if (name := local_name(child)) in names:
            yield child
        elif name not in _SKIPPED:
            yield from _children(child, *names)


def _value(element: Element, *path: str) -> str | None:
    for name in path:
        if (element := element.find(qn(f"w:{name}"))) is None:
            return None
    return str(element.get(qn("w:val"), ""))


def _is_on(element: Element, *path: str) -> bool:
    return _value(element, *path) not in (None, "0", "false", "off")
