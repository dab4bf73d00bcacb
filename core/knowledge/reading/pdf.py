"""A PDF's text layer, page by page."""

import io
from collections.abc import Iterator
from itertools import groupby

from pypdf import PageObject, PasswordType, PdfReader

from core.knowledge.passages import Reading
from core.knowledge.reading import refusals
from core.knowledge.reading.chunking import Block, chunk
from core.knowledge.reading.line_wraps import unwrap

# A scanner's stamp or a page number on a picture of a page is no text layer.
_STAMP_CHARACTERS = 40
_SCAN_PIXELS = 800_000
# Images, and the curves of letters that were turned into outlines.
_PAINTING = (b"Do", b"INLINE IMAGE", b"c")
_RANGES_NAMED = 20
_OCR = "Run text recognition (OCR) on it, and send the result."


def read_pdf(data: bytes, limit: int) -> Reading:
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
        refusals.check_length(characters, limit)

    passages = chunk(
        Block(paragraph, f"page {number}")
        for number, paragraphs in enumerate(unwrap(texts), 1)
        for paragraph in paragraphs
    )
    if damaged and not passages:
        raise refusals.corrupt("a PDF")
    if scanned and not passages:
        raise refusals.Unreadable(f" is scanned: its pages have no text layer. {_OCR}")
    omissions = []
    if scanned:
        omissions.append(
            f"{_named(scanned)} scanned or drawn, with no text layer to read. "
            "Run text recognition (OCR) on the file to include the text."
        )
    if damaged:
        omissions.append(f"{_named(damaged)} damaged and left out. Save the file again.")
    return Reading(tuple(passages), tuple(omissions))


def _pages(data: bytes) -> list[PageObject]:
    try:
        reader = PdfReader(io.BytesIO(data))
        # A file with only an owner's password opens with the empty one.
        if not reader.is_encrypted or reader.decrypt("") != PasswordType.NOT_DECRYPTED:
            return list(reader.pages)
    except NotImplementedError as error:
        # Such as a file that is locked with a certificate.
        raise (
            refusals.encrypted() if b"/Encrypt" in data else refusals.corrupt("a PDF")
        ) from error
    except Exception as error:
        raise refusals.corrupt("a PDF") from error
    raise refusals.encrypted()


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
