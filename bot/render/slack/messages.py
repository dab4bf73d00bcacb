"""A reply as Slack messages, each with a plainer form for when Slack rejects it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.render.slack.buttons import reply_buttons
from bot.render.slack.files import Upload
from bot.render.slack.pieces import Piece, pieces
from bot.render.slack.text import Block, fenced, footnote, notification, paragraph
from core.reply import Reply
from core.text import printable, shorten

# Slack allows 50 blocks, and refuses a total near 13,000 characters. Both leave room for buttons.
_MESSAGE_BLOCKS = 45
_MESSAGE_CHARACTERS = 11_000


@dataclass(frozen=True)
class Message:
    text: str
    blocks: tuple[Block, ...] = ()
    files: tuple[Upload, ...] = ()
    plainer: tuple["Message", ...] = ()
    """The same content, to be sent instead if Slack rejects this message."""


def render(reply: Reply) -> tuple[Message, ...]:
    *pages, last = _pages(pieces(reply))
    return (*map(_message, pages), _message(last, reply_buttons(reply.buttons, reply.run_id)))


def render_status(step: str) -> Message:
    line = shorten(printable(step), 200) or "Working"
    text = notification(line)
    return Message(text, (footnote(f"⏳ {line}"),), plainer=(Message(text),))


def render_question(user_id: str, question: str) -> Message:
    """Slack does not show a slash command, so this stands for it at the root of the thread."""
    line = f" asked: {shorten(printable(question), 1_000)}"
    block = paragraph(line)
    block["elements"][0]["elements"].insert(0, {"type": "user", "user_id": user_id})
    text = notification(f"Someone{line}")
    return Message(text, (block,), plainer=(Message(text),))


def _pages(all_pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    page: list[Piece] = []
    for piece in all_pieces:
        if not _fits([*page, piece]):
            # A line just before a table is its heading, and moves on with it.
            lead = page[-1:] if piece.as_grid and len(page) > 1 and page[-1].leads else []
            yield page[: len(page) - len(lead)]
            page = lead
        page.append(piece)
    yield page


def _fits(page: Sequence[Piece]) -> bool:
    return (
        sum(len(piece.blocks) for piece in page) <= _MESSAGE_BLOCKS
        and sum(piece.characters for piece in page) <= _MESSAGE_CHARACTERS
        and sum(piece.as_grid is not None for piece in page) <= 1
    )


def _message(page: Sequence[Piece], buttons: tuple[Block, ...] = ()) -> Message:
    """With a table block, or else with the table in monospace, or else with no blocks at all."""
    blocks = (*(block for piece in page for block in piece.blocks), *buttons)
    files = tuple(file for piece in page for file in piece.files)
    if any(piece.as_grid for piece in page):
        plain = _message([piece.as_grid or piece for piece in page], buttons)
        return Message(plain.text, blocks, files, (plain,))

    # Only the buttons of choices that are listed above have no words of their own.
    words = [piece.text for piece in page if piece.text] or ["Choose one of the above."]
    *texts, last = fenced("\n\n".join(words))
    bare = (*map(Message, texts), Message(last, files=files))
    return Message(notification(words[0]), blocks, files, bare)
