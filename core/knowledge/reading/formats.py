"""Which reader takes which file."""

from core.knowledge.options import KnowledgeOptions
from core.knowledge.passages import Reading
from core.knowledge.reading import refusals
from core.knowledge.reading.characters import decode
from core.knowledge.reading.plain import split_text
from core.knowledge.reading.triples import read_triples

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


def check_supported(suffix: str) -> None:
    if suffix not in SUFFIXES:
        advice = next(
            (advice for suffixes, advice in _ADVICE.items() if suffix in suffixes.split()),
            "Save it as PDF, DOCX, Markdown, HTML, text (.txt), or CSV or TSV of triples.",
        )
        raise refusals.Unreadable(f" is of an unsupported type. {advice}")


def parse(suffix: str, data: bytes, options: KnowledgeOptions) -> Reading:
    """Blocks, for as long as the file takes. Raises Unreadable, or whatever a parser does."""
    if suffix == ".pdf":
        from core.knowledge.reading.pdf import read_pdf

        reading = read_pdf(data, options.file_characters)
    elif suffix == ".docx":
        from core.knowledge.reading.word import read_docx

        reading = read_docx(data, options)
    else:
        reading = _parse_text(suffix, decode(data), options.file_characters)
    if not reading.passages:
        raise refusals.empty()
    return reading


def _parse_text(suffix: str, text: str, limit: int) -> Reading:
    if suffix in HTML:
        from core.knowledge.reading.web_page import read_html

        return read_html(text, limit)
    refusals.check_length(len(text), limit)
    if suffix in MARKDOWN:
        from core.knowledge.reading.markdown import read_markdown

        return read_markdown(text, limit)
    if suffix in TRIPLES:
        return read_triples(text)
    return Reading(tuple(split_text(text)))
