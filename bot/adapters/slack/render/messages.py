"""A reply as Slack messages, each with a plainer form for when Slack rejects it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import assert_never

from bot.adapters.slack.render.buttons import (
    choice_buttons,
    fits_a_button,
    reply_buttons,
    with_feedback_buttons,
)
from bot.adapters.slack.render.tables import (
    TablePreview,
    data_table_block,
    record_block,
    table_block,
)
from bot.adapters.slack.render.text import (
    Block,
    SlackUpload,
    code,
    fenced,
    footnote,
    heading,
    notification,
    paragraph,
    quotation,
    split,
)
from bot.render.captions import (
    NOTHING_TO_SHOW,
    NOTICE_MARKS,
    folded_caption,
    folds_queries,
    is_said,
    query_caption,
)
from bot.render.grid import grid
from bot.render.report_files import report_files
from core.types.reply import (
    Chart,
    Choices,
    File,
    Heading,
    Network,
    Notice,
    Part,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)
from core.types.text import counted, printable, shorten

WRITING = "Writing the answer"
_NEWER_BLOCKS = frozenset({"data_table", "context_actions"})

# Slack takes 50, and an emoji may count as two.
_STATUS_CHARACTERS = 45
_BLOCK_CHARACTERS = 3_000
_ATTACH_ABOVE_CHARACTERS = 9_000
_GRID_WIDTH = 80
_GRID_CHARACTERS = 2_500

# Slack allows 50 blocks, and refuses a total near 13,000 characters. Both leave room for buttons.
_MESSAGE_BLOCKS = 45
_MESSAGE_CHARACTERS = 11_000


@dataclass(frozen=True)
class RenderedPart:
    """Content that stays together in one message."""

    text: str
    blocks: tuple[Block, ...]
    characters: int
    files: tuple[SlackUpload, ...] = ()
    as_grid: "RenderedPart | None" = None
    """Set on a table block: the table in monospace."""
    as_data_table: "RenderedPart | None" = None
    """Set on a table block with rows: the table that can be sorted and paged."""
    leads: bool = False
    """It introduces a table that follows it."""


def pieces(reply: Reply) -> list[RenderedPart]:
    maker, parts = _PartRenderer(reply), reply.parts
    made: list[RenderedPart] = []
    for index, part in enumerate(parts):
        if not (index and is_said(part, parts[index - 1])):
            # A result has its query somewhere under it.
            listing = not any(isinstance(later, Query) for later in parts[index:])
            made += maker.pieces(part, listing=listing)
    return made or maker.pieces(Text(NOTHING_TO_SHOW), listing=False)


class _PartRenderer:
    """Numbers the choices, and the files of one name, across a reply."""

    def __init__(self, reply: Reply) -> None:
        self._run_id = reply.run_id
        self._folds_queries = folds_queries(reply)
        self._choice_numbers = count(1)
        self._names = Counter[str]()

    def pieces(self, part: Part, *, listing: bool) -> list[RenderedPart]:
        match part:
            case Text():
                return self._text(part.text, paragraph, "answer.txt")
            case Heading():
                return self._text(part.text, heading, "heading.txt")
            case Quote():
                words = self._text(part.text, quotation, "quote.txt")
                return words + self._text(part.origin, footnote, "origin.txt")
            case Notice():
                return self._text(NOTICE_MARKS[part.level] + part.text, paragraph, "notice.txt")
            case Choices():
                return self._choices(part)
            case Query():
                return self._query(part)
            case Table():
                return [self._table(part, listing=listing)] if part.columns else []
            case Chart() | Network():
                name = self._name("chart.png" if isinstance(part, Chart) else "network.png")
                note = shorten(printable(f"{name}: {part.description} {part.note}"), 1_000)
                return [_note(note, SlackUpload(name, part))]
            case File():
                return self._files(part)
            case _:
                assert_never(part)

    def _name(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else name.replace(".", f"-{self._names[name]}.")

    def _text(self, raw: str, style: Callable[[str], Block], file_name: str) -> list[RenderedPart]:
        text = printable(raw)
        made = [
            RenderedPart(chunk, (style(chunk),), len(chunk), leads=style in (paragraph, heading))
            for chunk in split(text, _BLOCK_CHARACTERS)
        ]
        if not made or len(text) <= _ATTACH_ABOVE_CHARACTERS:
            return made
        file = SlackUpload(self._name(file_name), text.encode())
        return [_with_file(made[0], f"This is only the start. All of it is in {file.name}.", file)]

    def _query(self, query: Query) -> list[RenderedPart]:
        if not self._folds_queries:
            text = self._text(query.text, code, f"query.{query.language}")
            return text + self._text(query_caption(query), footnote, "caption.txt")
        first, *rest = self._text(folded_caption(query), footnote, "caption.txt")
        # Plain text has no buttons, so there the query stays.
        return [replace(first, text=printable(f"{query.text}\n{query_caption(query)}")), *rest]

    def _files(self, file: File) -> list[RenderedPart]:
        if file.is_csv:
            tables = [part for part in file.parts if isinstance(part, Table)]
            return [_csv_note(self._name(f"{file.stem}.csv"), table) for table in tables]
        files = report_files(file)
        note = f"The whole report is in {' and '.join(files)}."
        return [_note(note, *(SlackUpload(name, data) for name, data in files.items()))]

    def _choices(self, choices: Choices) -> list[RenderedPart]:
        options = {next(self._choice_numbers): option for option in choices.options}
        if not self._run_id:
            lines = [choices.prompt, *(f"• {option}" for option in choices.options)]
            return self._text("\n".join(lines), paragraph, "choices.txt")

        numbered = {number: f"{number}. {option}" for number, option in options.items()}
        brief = all(map(fits_a_button, choices.options))
        lines = [choices.prompt, *(() if brief else numbered.values())]
        made = self._text("\n".join(lines), paragraph, "choices.txt")
        for block in choice_buttons(options if brief else numbered, self._run_id):
            labels = "\n".join(f"• {button['text']['text']}" for button in block["elements"])
            made.append(RenderedPart(labels if brief else "", (block,), len(labels)))
        return made

    def _table(self, table: Table, *, listing: bool) -> RenderedPart:
        if table.row_count == len(table.rows) == 1:
            record = record_block(table)
            piece = RenderedPart(record.text, (record.block,), record.characters)
            if record.complete:
                return piece
            return _with_csv(piece, table, self._name("result.csv"), 1, record.columns)

        lines = grid(table, width=_GRID_WIDTH, max_characters=_GRID_CHARACTERS)
        native = table_block(table, listing=listing)
        fits_grid = lines.complete and table.row_count == len(table.rows)
        sortable = data_table_block(table) if table.rows else None
        name = "" if fits_grid and native.complete else self._name("result.csv")
        text = lines.text if lines.text.strip() else "(blank)"
        plain = RenderedPart(text, (code(text),), len(text))
        if not fits_grid:
            plain = _with_csv(plain, table, name, lines.shown_rows, len(table.columns))

        def piece_of(shown: TablePreview) -> RenderedPart:
            piece = RenderedPart("", (shown.block,), shown.characters, as_grid=plain)
            # A result too long for a plain table has no CSV button, so its file comes along.
            if native.complete and shown.complete:
                return piece
            if shown.complete:
                return _with_file(piece, f"It is also in {name}.", SlackUpload(name, table))
            return _with_csv(piece, table, name, shown.rows, shown.columns)

        piece, paged = piece_of(native), piece_of(sortable) if sortable else None
        longest = max(form.characters for form in (piece, plain, paged) if form)
        return replace(piece, as_data_table=paged, characters=longest)


def _note(text: str, *files: SlackUpload) -> RenderedPart:
    return RenderedPart(text, (footnote(text),), len(text), files)


def _csv_note(name: str, table: Table) -> RenderedPart:
    return _note(f"{name}: {counted(table.row_count, 'row')}", SlackUpload(name, table))


def _with_csv(
    piece: RenderedPart, table: Table, name: str, rows: int, columns: int
) -> RenderedPart:
    shown = f"{rows:,} of {counted(table.row_count, 'row')}"
    if columns < len(table.columns):
        shown += f" and {columns} of {len(table.columns):,} columns"
    elif rows == table.row_count:
        shown += ", shortened to fit"
    return _with_file(piece, f"Showing {shown}. Everything is in {name}.", SlackUpload(name, table))


def _with_file(piece: RenderedPart, note: str, file: SlackUpload) -> RenderedPart:
    blocks = (*piece.blocks, footnote(note))
    characters = piece.characters + len(note)
    return RenderedPart(f"{piece.text}\n{note}", blocks, characters, (file,), piece.as_grid)


@dataclass(frozen=True)
class Message:
    """One Slack message with its files, and a plainer form for when Slack rejects it."""

    text: str
    blocks: tuple[Block, ...] = ()
    files: tuple[SlackUpload, ...] = ()
    plainer: tuple["Message", ...] = ()
    """The same content, to be sent instead if Slack rejects this message."""

    @property
    def newer_blocks(self) -> frozenset[str]:
        """The types of its blocks that a workspace may not know."""
        return _NEWER_BLOCKS.intersection(block["type"] for block in self.blocks)


def render(reply: Reply) -> tuple[Message, ...]:
    *pages, last = _pages(pieces(reply))
    buttons = reply_buttons(reply.buttons, reply.run_id)
    feedback = with_feedback_buttons(reply.buttons, reply.run_id)
    return (*map(_best_form, pages), _best_form(last, buttons, feedback))


def render_preview(reply: Reply) -> Message:
    """The first message of a reply that is still being written."""
    return _best_form([*next(_pages(pieces(reply))), _note(f"⏳ {WRITING}")])


def status_line(step: str) -> str:
    return shorten(f"{printable(step)}…", _STATUS_CHARACTERS)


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


def _pages(all_pieces: Sequence[RenderedPart]) -> Iterator[list[RenderedPart]]:
    page: list[RenderedPart] = []
    for piece in all_pieces:
        if not _fits([*page, piece]):
            # A line just before a table is its heading, and moves on with it.
            lead = page[-1:] if piece.as_grid and len(page) > 1 and page[-1].leads else []
            yield page[: len(page) - len(lead)]
            page = lead
        page.append(piece)
    yield page


def _fits(page: Sequence[RenderedPart]) -> bool:
    return (
        sum(len(piece.blocks) for piece in page) <= _MESSAGE_BLOCKS
        and sum(piece.characters for piece in page) <= _MESSAGE_CHARACTERS
        and sum(piece.as_grid is not None for piece in page) <= 1
    )


def _best_form(
    page: Sequence[RenderedPart], buttons: tuple[Block, ...] = (), feedback: tuple[Block, ...] = ()
) -> Message:
    """A workspace may lack data tables, feedback buttons or both, so each mix is a form."""
    message = _message(page, buttons)
    paged = [piece.as_data_table or piece for piece in page]
    has_rows = any(piece.as_data_table for piece in page)
    newer = [(paged, buttons)] if has_rows else []
    if feedback:
        newer += [(list(page), feedback), *([(paged, feedback)] if has_rows else [])]
    for form, under in newer:
        message = Message(message.text, *_contents(form, under), (message,))
    return message


def _contents(
    page: Sequence[RenderedPart], buttons: tuple[Block, ...]
) -> tuple[tuple[Block, ...], tuple[SlackUpload, ...]]:
    blocks = (*(block for piece in page for block in piece.blocks), *buttons)
    return blocks, tuple(file for piece in page for file in piece.files)


def _message(page: Sequence[RenderedPart], buttons: tuple[Block, ...] = ()) -> Message:
    """With a table block, or else with the table in monospace, or else with no blocks at all."""
    blocks, files = _contents(page, buttons)
    if any(piece.as_grid for piece in page):
        plain = _message([piece.as_grid or piece for piece in page], buttons)
        return Message(plain.text, blocks, files, (plain,))

    # Only the buttons of choices that are listed above have no words of their own.
    words = [piece.text for piece in page if piece.text] or ["Choose one of the above."]
    *texts, last = fenced("\n\n".join(words))
    bare = (*map(Message, texts), Message(last, files=files))
    # The answer's sentence may follow a line that repeats the question.
    opening = " ".join(piece.text for piece in takewhile(lambda piece: piece.leads, page))
    return Message(notification(opening or words[0]), blocks, files, bare)
