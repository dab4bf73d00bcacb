"""What is attached to a reply, each with its line for when Discord takes it and when not."""

import io
import logging
from collections.abc import Iterator

from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from bot.render.discord.pages import FILE_BYTES, Page, Upload, plain_page
from bot.render.discord.text import escape
from bot.render.report_files import report_files
from core.reply import Chart, File, Network, Table
from core.text import counted, printable

# Discord takes 1,024, but escaped it must also fit in a message.
_DESCRIPTION_CHARACTERS = 500
_TOO_LARGE = "is too large for a Discord file, so ask for less."
_NOT_TAKEN = "Discord would not take"
_ADVICE = "Ask for less, or have an admin allow me to Attach Files."


def with_csv(lead: str, table: Table, name: str) -> Page:
    export = csv_file(table, FILE_BYTES)
    if export.size > FILE_BYTES or (table.row_count and not export.rows):
        export.file.close()
        return plain_page(f"{lead} The whole {_TOO_LARGE}")
    note = f"All of it is in {escape(name)}."
    if export.rows < table.row_count:
        held = counted(export.rows, "row")
        note = f"{escape(name)} has the first {held}, which is all that fits in a Discord file."
    refused = f"{lead} {_NOT_TAKEN} the file with the whole of it. {_ADVICE}"
    return Page(f"{lead} {note}", refused, (Upload(name, export.file, export.size),))


def handed_over(part: File) -> Iterator[Page]:
    if not part.is_csv:
        yield from (attached(name, data) for name, data in report_files(part).items())
        return
    for table in part.parts:
        if isinstance(table, Table):
            yield with_csv(f"-# {counted(table.row_count, 'row')}.", table, f"{part.stem}.csv")


def picture(part: Chart | Network, name: str) -> Page:
    try:
        png = to_png(part)
    except Exception:
        # The rows must still arrive.
        logging.getLogger(__name__).exception("A picture could not be drawn")
        return plain_page("-# I could not draw the picture. An admin can find why in my log.")
    return attached(name, png, printable(part.description)[:_DESCRIPTION_CHARACTERS])


def attached(name: str, data: bytes, description: str | None = None) -> Page:
    if len(data) > FILE_BYTES:
        return plain_page(f"-# {escape(name)} {_TOO_LARGE}")
    return file_alone(Upload(name, io.BytesIO(data), len(data), description))


def file_alone(upload: Upload) -> Page:
    shows = f" {escape(upload.description)}" if upload.description else ""
    return Page("", f"-# {_NOT_TAKEN} {escape(upload.name)}. {_ADVICE}{shows}", (upload,))
