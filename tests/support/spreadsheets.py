"""Workbooks made for a test, and files sent with a message."""

import io

import xlsxwriter

from core.types.request import Attachment, Request


def workbook(sheets, *, merged=(), hidden=()):
    """`sheets` has each one's rows by its name. `merged` are ranges of the first, such as "A1:B1"."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd.mm.yy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merged if len(book.worksheets()) == 1 else ():
                sheet.merge_range(cells, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return file.getvalue()


async def send(ask, files, text="", *, channel="slack:C1", user="slack:U1", **fields):
    data = {name: own if isinstance(own, bytes) else own.encode() for name, own in files.items()}

    async def download(attachment, _most_bytes):
        return data[attachment.name]

    attachments = tuple(Attachment(name, len(own), name) for name, own in data.items())
    request = Request(text=text, channel=channel, user=user, attachments=attachments, **fields)
    return await ask.app.assistant.answer(request, None, download)
