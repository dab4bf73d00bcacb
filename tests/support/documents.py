"""Small PDF and DOCX files, made in memory."""

import io

import docx
from docx.oxml import OxmlElement
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

SCAN = "<a picture of a page>"
_PICTURE = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"


def make_pdf(pages: list[str | list[tuple]], password: str | None = None) -> bytes:
    """A page is lines of Windows-1252 text, SCAN, or (x, y, text) in the order of drawing.

    An empty `password` sets only the owner's.
    """
    writer = PdfWriter()
    font = _names(
        Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"
    )
    for text in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        if isinstance(text, str):
            placed = [(50, 750 - 12 * row, line) for row, line in enumerate(text.split("\n"))]
        else:
            placed = text
        typed = " ".join(
            f"BT /F1 10 Tf {x} {y} Td <{line.encode('cp1252').hex()}> Tj ET"
            for x, y, line in placed
            if line
        ).encode()
        contents = DecodedStreamObject()
        contents.set_data(_PICTURE if text == SCAN else typed)
        page.replace_contents(contents)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def make_docx(blocks: list[str | list[list[str]]]) -> bytes:
    """A block is `# Heading`, `## Heading`, `- item`, a paragraph, or rows under a header row."""
    document = docx.Document()
    for block in blocks:
        if not isinstance(block, str):
            table = document.add_table(len(block), len(block[0]))
            table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
            for row, values in zip(table.rows, block, strict=True):
                for cell, value in zip(row.cells, values, strict=True):
                    cell.text = value
        elif block.startswith("#"):
            marks, _, title = block.partition(" ")
            document.add_heading(title, len(marks))
        elif block.startswith("- "):
            document.add_paragraph(block[2:], "List Bullet")
        else:
            document.add_paragraph(block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )
