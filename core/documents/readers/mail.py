"""An email: who wrote to whom and when, and its text. Attached files are named, and not read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from core.documents.passages import ParsedDocument, Passage
from core.documents.readers.text import check_length, corrupt, split_text, text_of
from core.documents.readers.web_page import read_html
from core.types.text import listed, one_line, printable, storable

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_SUBJECT_CHARACTERS = 200


def read_email(data: bytes, limit: int) -> ParsedDocument:
    # An editor may have put a byte order mark, or empty lines, before the first header.
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(name in message for name in _HEADERS):
        raise corrupt("an email")
    subject = one_line(storable(message.get("Subject", "")))[:_SUBJECT_CHARACTERS]
    passages: list[Passage] = []
    attached = []
    for part in _parts(message):
        if isinstance(part, str):
            passages += split_text(part, "headers")
        elif part.is_attachment() or part.get_content_type() not in ("text/plain", "text/html"):
            attached.append(printable(part.get_filename() or part.get_content_type()))
        elif part.get_content_subtype() == "html":
            passages += read_html(_text(part), limit).passages
        else:
            passages += split_text(_text(part))
    check_length(sum(len(passage.text) for passage in passages), limit)
    titled = (replace(p, heading=" > ".join(filter(None, (subject, p.heading)))) for p in passages)
    omission = f"I did not read what is attached to it: {listed(attached, 5)}. Send that by itself."
    return ParsedDocument(tuple(titled), (omission,) if attached else ())


def _parts(part: Any, *, is_message: bool = True) -> Iterator[EmailMessage | str]:
    """The headers as text, and then the parts that a mail program shows, forwarded mail too."""
    if is_message:
        yield "\n".join(f"{name}: {part[name]}" for name in _HEADERS if name in part)
    if not part.is_multipart():
        yield part
        return
    children = part.get_payload()
    if part.get_content_subtype() in ("alternative", "related"):
        # In the plain copy, a table has lost its empty cells.
        body = part.get_body(("html", "plain"))
        children = [c for c in children if any(p is body for p in c.walk())] or children
    for child in children:
        yield from _parts(child, is_message=part.get_content_maintype() == "message")


def _text(part: Any) -> str:
    data: bytes = part.get_payload(decode=True)
    charset = part.get_content_charset("ascii")
    with suppress(LookupError, ValueError):
        # Mail programs say Latin-1 for Windows-1252.
        return storable(data.decode("cp1252" if charset == "iso-8859-1" else charset))
    return text_of(data)
