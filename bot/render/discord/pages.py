"""Discord messages, and stretches of them joined up to the limits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from bot.render.discord.text import MESSAGE_CHARACTERS
from core.request import Press

FILE_BYTES = 10 * 1024 * 1024
_FILES_PER_MESSAGE = 10


@dataclass(frozen=True)
class Upload:
    name: str
    file: IO[bytes]
    size: int
    description: str | None = None


@dataclass(frozen=True)
class Button:
    label: str
    press: Press


@dataclass(frozen=True)
class Page:
    """One message, or a stretch of one."""

    content: str
    content_without_files: str
    """What to send instead if Discord will not take the files."""
    files: tuple[Upload, ...] = ()
    buttons: tuple[tuple[Button, ...], ...] = ()
    """In rows."""


def plain_page(content: str) -> Page:
    return Page(content, content)


def pack(stretches: Iterable[Page]) -> list[Page]:
    """Join neighbours while they fit."""
    pages: list[Page] = []
    for stretch in stretches:
        if pages and _fits(joined := _join(pages[-1], stretch)):
            pages[-1] = joined
        else:
            pages.append(stretch)
    return pages


def close_files(pages: Iterable[Page]) -> None:
    for page in pages:
        for upload in page.files:
            upload.file.close()


def _join(first: Page, second: Page) -> Page:
    return Page(
        "\n".join(filter(None, (first.content, second.content))),
        f"{first.content_without_files}\n{second.content_without_files}",
        first.files + second.files,
    )


def _fits(page: Page) -> bool:
    return (
        max(len(page.content), len(page.content_without_files)) <= MESSAGE_CHARACTERS
        and len(page.files) <= _FILES_PER_MESSAGE
        # Together, since a request has a limit of its own.
        and sum(upload.size for upload in page.files) <= FILE_BYTES
    )
