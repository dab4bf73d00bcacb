"""Which reader takes which file."""

from core.documents.passages import ParsedDocument
from core.documents.readers.text import (
    Unreadable,
    check_length,
    empty,
    split_text,
)
from core.documents.readers.triples import read_triples
from core.types.options import KnowledgeOptions
from core.types.text import storable

_NEXT_STEP = 'Save it as UTF-8 text (in a spreadsheet, "CSV UTF-8"), or give it its right suffix.'

MARKDOWN = frozenset({".md", ".markdown"})
HTML = frozenset({".html", ".htm"})
PLAIN = frozenset({".txt", ".text"})
TRIPLES = frozenset({".csv", ".tsv"})
SUFFIXES = frozenset({".pdf", ".docx"}) | MARKDOWN | HTML | PLAIN | TRIPLES

_ADVICE = {
    ".doc .docm .dot .dotx .odt .rtf .pages": "Save it as DOCX or PDF.",
    ".xls .xlsx .xlsm .ods .numbers": 'Save a sheet of triples as "CSV UTF-8", any other as PDF.',
    ".ppt .pptx .odp .key": "Save it as PDF.",
    ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic": (
        "Run text recognition (OCR) on the image, and save the result as PDF or text."
    ),
    ".zip .gz .tgz .tar .7z .rar": "Unpack it and send the files inside.",
}


def decode(data: bytes) -> str:
    if b"\0" in data or data.startswith((b"%PDF-", b"{\\rtf")):
        raise Unreadable(f" is not UTF-8 text: it is binary, UTF-16, PDF or RTF. {_NEXT_STEP}")
    try:
        return storable(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise Unreadable(
            f" is not UTF-8 text: line {line} has the byte 0x{byte:02x}. {_NEXT_STEP}"
        ) from error


def check_supported(suffix: str) -> None:
    if suffix not in SUFFIXES:
        advice = next(
            (advice for suffixes, advice in _ADVICE.items() if suffix in suffixes.split()),
            "Save it as PDF, DOCX, Markdown, HTML, text (.txt), or CSV or TSV of triples.",
        )
        raise Unreadable(f" is of an unsupported type. {advice}")


def parse(suffix: str, data: bytes, options: KnowledgeOptions) -> ParsedDocument:
    """Blocks, for as long as the file takes. Raises Unreadable, or whatever a parser does."""
    if suffix == ".pdf":
        from core.documents.readers.pdf import read_pdf

        reading = read_pdf(data, options.file_characters)
    elif suffix == ".docx":
        from core.documents.readers.word import read_docx

        reading = read_docx(data, options)
    else:
        reading = _parse_text(suffix, decode(data), options.file_characters)
    if not reading.passages:
        raise empty()
    return reading


def _parse_text(suffix: str, text: str, limit: int) -> ParsedDocument:
    if suffix in HTML:
        from core.documents.readers.web_page import read_html

        return read_html(text, limit)
    check_length(len(text), limit)
    if suffix in MARKDOWN:
        from core.documents.readers.web_page import read_markdown

        return read_markdown(text, limit)
    if suffix in TRIPLES:
        return read_triples(text)
    return ParsedDocument(tuple(split_text(text)))
