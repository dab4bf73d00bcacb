"""Which reader takes which file."""

from core.documents.passages import ParsedDocument
from core.documents.readers.text import (
    Unreadable,
    check_length,
    empty,
    split_text,
    text_of,
)
from core.documents.readers.triples import read_triples
from core.types.options import KnowledgeOptions

MARKDOWN = frozenset({".md", ".markdown"})
HTML = frozenset({".html", ".htm"})
PLAIN = frozenset({".txt", ".text"})
TRIPLES = frozenset({".csv", ".tsv"})
SUFFIXES = frozenset({".pdf", ".docx", ".pptx", ".eml"}) | MARKDOWN | HTML | PLAIN | TRIPLES

_ADVICE = {
    ".doc .docm .dot .dotx .odt .rtf .pages": "Save it as DOCX or PDF.",
    ".xlsb .numbers": "Save it as XLSX or CSV.",
    ".ppt .pptm .pps .ppsx .odp .key": "Save it as PPTX or PDF.",
    ".msg .mbox": "Save the message as EML or PDF.",
    ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic": (
        "Run text recognition (OCR) on the image, and save the result as PDF or text."
    ),
    ".zip .gz .tgz .tar .7z .rar": "Unpack it and send the files inside.",
}


def check_supported(suffix: str) -> None:
    if suffix not in SUFFIXES:
        advice = next(
            (advice for suffixes, advice in _ADVICE.items() if suffix in suffixes.split()),
            "Save it as PDF, DOCX, PPTX, EML, Markdown, HTML, text (.txt), CSV or XLSX.",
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
    elif suffix == ".pptx":
        from core.documents.readers.slides import read_pptx

        reading = read_pptx(data, options)
    elif suffix == ".eml":
        from core.documents.readers.mail import read_email

        reading = read_email(data, options.file_characters)
    else:
        reading = _parse_text(suffix, data, options.file_characters)
    if not reading.passages:
        raise empty()
    return reading


def _parse_text(suffix: str, data: bytes, limit: int) -> ParsedDocument:
    if data.startswith((b"%PDF-", b"{\\rtf")):
        raise Unreadable(" is not text: it is PDF or RTF. Give it its right suffix.")
    if suffix in HTML:
        from core.documents.readers.web_page import declared_encoding, read_html

        return read_html(text_of(data, declared_encoding(data)), limit)
    text = text_of(data)
    check_length(len(text), limit)
    if suffix in MARKDOWN:
        from core.documents.readers.web_page import read_markdown

        return read_markdown(text, limit)
    if suffix in TRIPLES:
        return read_triples(text)
    return ParsedDocument(tuple(split_text(text)))
