"""A PDF's text layer, page by page."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pypdfium2.raw as pdfium
from pypdfium2 import PdfDocument, PdfiumError, PdfPage, PdfTextPage

from core.documents.passages import ParsedDocument
from core.documents.readers.pdf_layout import Box, page_blocks
from core.documents.readers.text import (
    Paragraph,
    Unreadable,
    check_length,
    chunk,
    corrupt,
    encrypted,
    pages_are,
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
_AMOUNT_AT_END = re.compile(r"\d ?[%)€]?$")
_NARROWEST_COLUMN = 25

# A scanner's stamp or a page number on a picture of a page is no text layer.
_STAMP_CHARACTERS = 40
_SCAN_PIXELS = 800_000
# Letters that were turned into outlines have more segments than a rule or a frame.
_OUTLINE_SEGMENTS = 10
_OCR = "Run text recognition (OCR) on it, and send the result."

# In heights of a line: a gap that parts two cells, and how far an exponent is raised.
_CELL_GAP = 0.75
_RAISED = 0.25
# What PDFium gives for a hyphen at the end of a line.
_LINE_HYPHENS = {0x2: "-", 0xFFFE: "-"}
_BEFORE_A_VALUE = re.compile(r"[$€£¥•◦▪●■*\uf0b7]|\(?[a-z\d]{1,2}\)|\d{1,2}\.")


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
    # A heading stops well short of the margin, and a line of a receipt ends in its amount.
    is_full = len(line) >= 0.7 * full and not _AMOUNT_AT_END.search(line)
    return " " if is_full or following[0].islower() else "\n"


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
    blocks: list[tuple[int, str | list[str]]] = []
    scanned: list[int] = []
    damaged: list[int] = []
    characters = 0
    with closing(_opened(data)) as document:
        for number in range(1, len(document) + 1):
            try:
                with closing(_upright_page(document, number - 1)) as page:
                    text = page.get_textpage()
                    characters += text.count_chars()
                    check_length(characters, limit)
                    pieces = list(_pieces(text, page.get_rotation()))
                    found = [*_prose_joined(pieces), *_form_fields(page)]
                    if _is_picture(page, sum(len(piece.text) for piece in pieces)):
                        scanned.append(number)
            except PdfiumError:
                damaged.append(number)
            else:
                blocks += [(number, block) for block in found]

    passages = chunk(_as_paragraphs(blocks))
    if damaged and not passages:
        raise corrupt("a PDF")
    if scanned and not passages:
        raise Unreadable(f" is scanned: its pages have no text layer. {_OCR}")
    omissions = []
    if scanned:
        omissions.append(
            f"{pages_are('Page', scanned)} scanned or drawn, with no text layer to read. "
            "Run text recognition (OCR) on the file to include the text."
        )
    if damaged:
        omissions.append(f"{pages_are('Page', damaged)} damaged and left out. Save the file again.")
    return ParsedDocument(tuple(passages), tuple(omissions))


def _prose_joined(pieces: list[Box]) -> Iterator[str | list[str]]:
    for is_prose, run in groupby(page_blocks(pieces), lambda block: isinstance(block, str)):
        blocks = list(run)
        yield from ["\n".join(map(str, blocks))] if is_prose else blocks


def _as_paragraphs(blocks: list[tuple[int, str | list[str]]]) -> Iterator[Paragraph]:
    prose = unwrap([block for _, block in blocks if isinstance(block, str)])
    for number, block in blocks:
        is_table = not isinstance(block, str)
        for text in map(_tidy, block) if is_table else next(prose):
            yield Paragraph(text, f"page {number}", item=is_table)


def _opened(data: bytes) -> PdfDocument:
    """A file with only an owner's password opens."""
    try:
        return PdfDocument(data)
    except PdfiumError as error:
        is_locked = error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
        raise (encrypted() if is_locked else corrupt("a PDF")) from error


def _upright_page(document: PdfDocument, index: int) -> PdfPage:
    """Turned so that most of its text is level, which PDFium needs to put lines in order."""
    with closing(document[index]) as page:
        text = page.get_textpage()
        count = text.count_chars()
        turns = Counter(
            round(pdfium.FPDFText_GetCharAngle(text, place) / (math.pi / 2)) % 4
            for place in range(0, count, 1 + count // 50)
            if not pdfium.FPDFText_IsGenerated(text, place)
        )
        for turn, _ in turns.most_common(1):
            page.set_rotation(-turn * 90 % 360)
    return document[index]


def _pieces(text: PdfTextPage, rotation: int) -> Iterator[Box]:
    """Stretches of a line without a wide gap. PDFium has dropped overprinted copies."""
    piece: Box | None = None
    space, was_raised = "", False
    for letter in _letters(text, rotation):
        if letter is None:
            space = " "
            continue
        if piece and _continues(piece, letter, is_spaced=bool(space)):
            is_raised = letter.height < 0.85 * piece.height and (
                letter.bottom > piece.bottom + _RAISED * piece.height
            )
            is_exponent = is_raised and not was_raised and letter.text in "-−0123456789"
            piece.text += ("^" if is_exponent else space) + letter.text
            piece.left, piece.right = min(piece.left, letter.left), max(piece.right, letter.right)
            if letter.height > piece.height:
                piece.bottom, piece.top = letter.bottom, letter.top
            was_raised = is_raised
        else:
            yield from [piece] if piece else ()
            piece, was_raised = letter, False
        space = ""
    yield from [piece] if piece else ()


def _continues(piece: Box, letter: Box, *, is_spaced: bool) -> bool:
    if not piece.is_level_with(letter):
        # A word that runs up the margin, or is set askew, is still one word.
        return not is_spaced and piece.text[-1] not in "-\xad"
    gap = max(letter.left - piece.right, piece.left - letter.right)
    is_near = gap < _CELL_GAP * max(piece.height, letter.height)
    return is_near or bool(letter.left > piece.left and _BEFORE_A_VALUE.fullmatch(piece.text))


def _letters(text: PdfTextPage, rotation: int) -> Iterator[Box | None]:
    """None for a space."""
    handle, edges, high = text.raw, pdfium.FS_RECTF(), 0
    for place in range(text.count_chars()):
        code = pdfium.FPDFText_GetUnicode(handle, place)
        if 0xD800 <= code < 0xDC00:
            high = code
            continue
        if high and 0xDC00 <= code < 0xE000:
            code = 0x10000 + ((high - 0xD800) << 10) + code - 0xDC00
        letter = _LINE_HYPHENS.get(code) or chr(min(code, 0x10FFFF))
        if letter.isspace():
            yield None
            continue
        pdfium.FPDFText_GetLooseCharBox(handle, place, edges)
        left, bottom, right, top = edges.left, edges.bottom, edges.right, edges.top
        for _ in range(rotation // 90):
            left, bottom, right, top = bottom, -right, top, -left
        yield Box(letter, left, bottom, right, top)


def _form_fields(page: PdfPage) -> Iterator[str]:
    """What was typed into a form is not in the page's own text."""
    for place in range(pdfium.FPDFPage_GetAnnotCount(page)):
        field = pdfium.FPDFPage_GetAnnot(page, place)
        name, value = _entry(field, b"T"), _entry(field, b"V")
        pdfium.FPDFPage_CloseAnnot(field)
        if name and value.strip():
            yield f"{name}: {value}"


def _entry(field: object, key: bytes) -> str:
    size = pdfium.FPDFAnnot_GetStringValue(field, key, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    pdfium.FPDFAnnot_GetStringValue(field, key, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _is_picture(page: PdfPage, characters: int) -> bool:
    if characters > _STAMP_CHARACTERS:
        return False
    for drawn in page.get_objects():
        if drawn.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            if not characters or math.prod(drawn.get_px_size()) >= _SCAN_PIXELS:
                return True
        elif not characters and pdfium.FPDFPath_CountSegments(drawn) > _OUTLINE_SEGMENTS:
            return True
    return False
