"""Tells a sheet's table from the titles, headings and notes in and around it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from core.documents.readers.text import Unreadable
from core.tables.header import could_be_header, figures, filled, find_header, is_period, words_over
from core.tables.sheets import TYPED, NumberedRow, Sheet
from core.types.text import counted, one_line, shorten

_TOP_ROWS = 80
_NOTE = re.compile(
    r"[*†©(#`]|(?:notes?|sources?|generated|exported)\b.*\s|.*:(?:\s|$)|(?:\S+ ){5}|.{60}", re.I
)
_SEPARATE = "Put each table on a sheet or in a file of its own."


class Layout:
    """Reads a sheet once. `names` are known at the start, and `notes` once `rows` has ended."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._later = (row for row in sheet.rows if any(row[1]))
        top = list(islice(self._later, _TOP_ROWS))
        if not top:
            raise Unreadable(" is empty. Check that it was saved, and send it again.")
        self._width = max(len(cells) for _, cells in top)
        padded = [(number, self._padded(cells)) for number, cells in top]
        header = find_header(padded, sheet.merged)
        self._header_rows = [cells for _, cells in padded[header.start : header.end]]
        # In a CSV, a row that is longer than the header has been split in a wrong place.
        self._longest = max(len(cells) for _, cells in top[header.start : header.end or 1] or top)
        self._top = top[header.end :]
        body = [cells for _, cells in padded[header.end :]]
        wide = [cells for cells in body if len(filled(cells)) > 1]
        self._numeric = figures(max(wide[:5], key=lambda c: len(figures(c)), default=()))
        self._is_wide = sum(map(bool, header.names)) > 2 or any(len(filled(c)) > 2 for c in wide)
        if not body or (self._width > 1 and not wide and not any(header.names[1:])):
            raise Unreadable(" holds no table: I found no header with rows under it.")
        self._check_one_table(header.names, wide)
        headings = sum(map(_is_heading, body))
        self.has_sections = self._is_wide and _is_heading(body[0]) and headings > 1
        self._section = [""] * self.has_sections
        self.names = header.names + ["Section"] * self.has_sections
        self.text_rows = header.start
        self.titles = _text(padded[: header.start])
        self.notes = ["It has no header, so its columns are numbered."] * (not self._header_rows)
        if self.titles:
            self.notes.append(f"I left out the text above it: “{shorten(self.titles, 120)}”.")
        self._merged_down = [r for r in sheet.merged if r[1][0] > r[0][0] >= self._top[0][0]]

    def rows(self) -> Iterator[list[str]]:
        """Each row of data, after its number."""
        # Rows that may be no data, until it is known whether more follows. `loose` is how many
        # of them come before the first blank row.
        held: list[NumberedRow] = []
        loose = repeats = 0
        previous, rows = self._top[0][0] - 1, chain(self._top, self._later)
        for number, cells in self._filled_down(rows) if self._merged_down else rows:
            if len(cells) != self._width or len(cells) > self._longest:
                cells = self._fitted(number, cells)
            is_apart, previous = number > previous + 1 or loose < len(held), number
            is_lone = cells.count("") == self._width - 1
            if cells in self._header_rows:
                repeats += 1
                held, loose = self._before_repeat(held, number)
            elif (is_apart or is_lone) and self._may_be_text(cells, is_apart):
                held.append((number, cells))
                loose += not is_apart
            else:
                if held:
                    yield from self._released(held)
                    held, loose = [], 0
                yield [str(number), *cells, *self._section]
        texts = (n for n, row in enumerate(held[:loose]) if _NOTE.match(_text([row])))
        data = 0 if self.has_sections else next(texts, loose)
        yield from self._released(held[:data])
        held = held[data:]
        self.text_rows += len(held)
        if held:
            self.notes.append(f"I left out the text below it: “{shorten(_text(held), 120)}”.")
        if repeats:
            self.notes.append(f"I left out {counted(repeats, 'repeat')} of the header.")
        if self.has_sections:
            self.notes.append("The headings between its rows are in the column Section.")

    def _may_be_text(self, cells: list[str], is_apart: bool) -> bool:
        """A heading, a note or another table's header. The rows that follow will tell."""
        own = [cells[place] for place in filled(cells)]
        if len(own) == 1:
            return not figures(own) or (self._is_wide and is_apart)
        is_labelled = own[0].endswith(":") and len(own) == 2 and self._is_wide
        return is_apart and (is_labelled or words_over(cells, self._numeric))

    def _released(self, held: list[NumberedRow]) -> Iterator[list[str]]:
        """These have turned out to be no notes."""
        for number, cells in held:
            if len(filled(cells)) > 1 and self._is_header(cells):
                raise self._another_table(number)
            if self.has_sections and _is_heading(cells):
                self._section = [_text([(number, cells)])]
            else:
                yield [str(number), *cells, *self._section]

    def _before_repeat(self, held: list[NumberedRow], number: int) -> tuple[list[NumberedRow], int]:
        """A printed page repeats the title too. Under another title, the header starts a table."""
        own = [row for row in held if _text([row]) not in self.titles]
        if own and self.titles and not self.has_sections and not _NOTE.match(_text(own[-1:])):
            raise self._another_table(number)
        return own, len(own)

    def _another_table(self, number: int) -> Unreadable:
        place = f"{self._sheet.row_word} {number}"
        return Unreadable(f" holds more than one table: another starts at {place}. {_SEPARATE}")

    def _is_header(self, cells: list[str]) -> bool:
        """Dates alone could be a header, but not in a table whose rows have only dates."""
        like_it = (other for _, other in self._top[:3] if figures(other) == figures(cells))
        is_like_data = figures(cells) and any(map(could_be_header, like_it))
        return words_over(cells, self._numeric) and not is_like_data

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (self._width - len(cells))

    def _fitted(self, number: int, cells: list[str]) -> list[str]:
        if any(cells[self._longest :]):
            raise Unreadable(
                f", {self._sheet.row_word} {number}: the row has {filled(cells)[-1] + 1} values "
                f"for {counted(self._longest, 'column')}. Put a value in double quotes if it holds "
                "the separator."
            )
        return self._padded(cells[: self._width])

    def _filled_down(self, rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
        """A merged label holds for each of its rows. A merged amount must count only once."""
        starting: dict[int, list[tuple[int, int]]] = {}
        for (top, place), (bottom, _) in self._merged_down:
            starting.setdefault(top, []).append((place, bottom))
        labels: dict[int, tuple[str, int]] = {}
        for number, cells in rows:
            for place, (label, bottom) in labels.items():
                cells[place] = label if number <= bottom else cells[place]
            for place, bottom in starting.get(number, ()):
                cell = cells[place]
                if not figures([cell]) or is_period(cell) or (not place and cell.isdigit()):
                    labels[place] = cells[place], bottom
            yield number, cells

    def _check_one_table(self, names: list[str], body: list[list[str]]) -> None:
        """After an empty column, labels of its own start another table."""
        used = {place for cells in body for place in filled(cells)}
        for place in range(2, self._width - 2):
            is_gap = place not in used and not names[place] and min(used, default=place) < place - 1
            labels = [cells[place + 1] for cells in body if cells[place + 1]]
            if is_gap and labels and not figures(labels) and place + 2 in used and names[place + 2]:
                raise Unreadable(
                    f" holds more than one table: another starts at “{names[place + 1]}”. "
                    f"{_SEPARATE}"
                )


def _is_heading(cells: list[str]) -> bool:
    return len(filled(cells)) == 1 and not figures(cells)


def _text(rows: Sequence[NumberedRow]) -> str:
    return one_line(" ".join(cell for _, cells in rows for cell in cells).replace(TYPED, ""))
