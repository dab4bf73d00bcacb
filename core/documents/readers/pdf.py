"""A PDF's text layer, page by page."""

import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from pypdf import PageObject, PasswordType, PdfReader

from core.documents.passages import ParsedDocument
from core.documents.readers.text import (
    Paragraph,
    Unreadable,
    check_length,
    chunk,
    corrupt,
    encrypted,
)
from core.types.text import one_line, storable

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_HYPHENS = {0x2010: "-", 0x2011: "-"}
_SOFT_HYPHEN = re.compile("\xad[ \t]*\r?\n[ \t]*(?=\\w)")
_DOT_LEADER = re.compile(r"\.(?: ?\.){4,}")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN = re.compile(r"\b(\w+)-\n(\w+)")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]?$")
_ITEM = re.compile(r"[•◦▪●■\uf0b7]|([-–*]|\(?\d{1,2}[.)]|\([a-z]\)) ")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_NARROWEST_COLUMN = 25

# A scanner's stamp or a page number on a picture of a page is no text layer.
_STAMP_CHARACTERS = 40
_SCAN_PIXELS = 800_000
# Images, and the curves of letters that were turned into outlines.
_PAINTING = (b"Do", b"INLINE IMAGE", b"c")
_RANGES_NAMED = 20
_OCR = "Run text recognition (OCR) on it, and send the result."


def unwrap(pages: list[str]) -> Iterator[list[str]]:
    """Each page's paragraphs. The whole document is the dictionary for its broken words."""
    pages = [_tidy(page) for page in pages]
    words = {word for page in pages for word in _WORD.findall(_BROKEN.sub(" ", page).lower())}
    for page in pages:
        yield [
            _BROKEN.sub(lambda broken: _rejoin_word(broken[1], broken[2], words), paragraph)
            for paragraph in _paragraphs(page.split("\n"))
        ]


def _tidy(page: str) -> str:
    text = storable(_SOFT_HYPHEN.sub("", page).translate(_LIGATURES | _HYPHENS))
    return "\n".join(map(one_line, _DOT_LEADER.sub(" … ", text).split("\n")))


def _paragraphs(lines: list[str]) -> Iterator[str]:
    widths = sorted(len(line) for line in lines if line)
    full = max(widths[len(widths) * 3 // 4] if widths else 0, _NARROWEST_COLUMN)
    pieces: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line:
            continue
        pieces.append(line)
        if not following or (len(line) < 0.85 * full and _SENTENCE_END.search(line)):
            yield "".join(pieces)
            pieces = []
        else:
            pieces.append(_joint(line, following, full))


def _joint(line: str, following: str, full: int) -> str:
    if _ITEM.match(following) or (line.endswith("-") and line[-2:-1].isalnum()):
        return "\n"
    if _UNSPACED.match(line[-1]) and _UNSPACED.match(following):
        return ""
    # A heading or a row of a table stops well short of the margin.
    return " " if len(line) >= 0.7 * full or following[0].islower() else "\n"


def _rejoin_word(left: str, right: str, words: set[str]) -> str:
    """`inter-national` loses its hyphen, and `third-party` keeps it."""
    joined, hyphenated = left + right, f"{left}-{right}"
    if hyphenated.lower() in words or not joined.isalpha():
        return hyphenated
    if joined.lower() in words:
        return joined
    capitalised = right[0].isupper() and not joined.isupper()
    both_words = all(len(half) > 2 and half.lower() in words for half in (left, right))
    return hyphenated if capitalised or both_words else joined


def read_pdf(data: bytes, limit: int) -> ParsedDocument:
    texts: list[str] = []
    scanned: list[int] = []
    damaged: list[int] = []
    characters = 0
    for number, page in enumerate(_pages(data), 1):
        try:
            text = "\n\n".join([page.extract_text(), *_form_fields(page)]).strip()
            if _is_picture(page, text):
                scanned.append(number)
        except MemoryError:
            raise
        except Exception:  # noqa: BLE001 - pypdf meets damage with errors of any class.
            text = ""
            damaged.append(number)
        texts.append(text)
        characters += len(text)
        check_length(characters, limit)

    passages = chunk(
        Paragraph(paragraph, f"page {number}")
        for number, paragraphs in enumerate(unwrap(texts), 1)
        for paragraph in paragraphs
    )
    if damaged and not passages:
        raise corrupt("a PDF")
    if scanned and not passages:
        raise Unreadable(f" is scanned: its pages have no text layer. {_OCR}")
    omissions = []
    if scanned:
        omissions.append(
            f"{_named(scanned)} scanned or drawn, with no text layer to read. "
            "Run text recognition (OCR) on the file to include the text."
        )
    if damaged:
        omissions.append(f"{_named(damaged)} damaged and left out. Save the file again.")
    return ParsedDocument(tuple(passages), tuple(omissions))


def _pages(data: bytes) -> list[PageObject]:
    try:
        reader = PdfReader(io.BytesIO(data))
        # A file with only an owner's password opens with the empty one.
        if not reader.is_encrypted or reader.decrypt("") != PasswordType.NOT_DECRYPTED:
            return list(reader.pages)
    except NotImplementedError as error:
        # Such as a file that is locked with a certificate.
        raise (encrypted() if b"/Encrypt" in data else corrupt("a PDF")) from error
    except Exception as error:
        raise corrupt("a PDF") from error
    raise encrypted()


def _form_fields(page: PageObject) -> Iterator[str]:
    """What was typed into a form is not in the page's own text."""
    annotations = page.annotations
    for annotation in annotations if isinstance(annotations, list) else ():
        field = annotation.get_object()
        if isinstance(field, dict) and "/T" in field and "/V" in field:
            value = field["/V"]
            if isinstance(value, str) and value.strip():
                yield f"{field['/T']}: {value}"


def _is_picture(page: PageObject, text: str) -> bool:
    if len(text) > _STAMP_CHARACTERS:
        return False
    if not text:
        contents = page.get_contents()
        return contents is not None and any(step in _PAINTING for _, step in contents.operations)
    resources = page.get("/Resources")
    pictures = resources.get_object().get("/XObject") if resources else None
    sizes = (
        (picture["/Width"], picture["/Height"])
        for picture in (
            p.get_object() for p in (pictures.get_object().values() if pictures else ())
        )
        if picture.get("/Subtype") == "/Image"
    )
    return any(width * height >= _SCAN_PIXELS for width, height in sizes)


def _named(pages: list[int]) -> str:
    """`Page 2 is`, or `Pages 2, 5 to 9 are`."""
    ranges = []
    for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0]):
        first, *rest = (page for _, page in run)
        ranges.append(f"{first} to {rest[-1]}" if rest else str(first))
    more = " and others" if len(ranges) > _RANGES_NAMED else ""
    listed = ", ".join(ranges[:_RANGES_NAMED]) + more
    return f"Page {listed} is" if len(pages) == 1 else f"Pages {listed} are"
