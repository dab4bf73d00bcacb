"""What goes up as a file. Nothing is written or drawn until it is about to be sent."""

import io
from dataclasses import dataclass
from typing import IO

from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from core.reply import Chart, Network, Table
from core.text import printable, shorten

_FILE_BYTES = 1_000_000_000
_ALT_TEXT_CHARACTERS = 1_000


@dataclass(frozen=True)
class Contents:
    file: IO[bytes]
    size: int
    caveat: str = ""


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes | Table | Chart | Network

    @property
    def alt_text(self) -> str | None:
        if isinstance(self.content, Chart | Network):
            return shorten(printable(self.content.description), _ALT_TEXT_CHARACTERS)
        return None

    def open(self) -> Contents:
        """Blocking. The caller closes the file."""
        content = self.content
        if isinstance(content, Table):
            csv = csv_file(content, _FILE_BYTES)
            caveat = (
                f"{self.name} holds only {csv.rows:,} of the {content.row_count:,} rows, "
                "because Slack takes no larger file."
            )
            return Contents(csv.file, csv.size, caveat if csv.rows < content.row_count else "")
        data = content if isinstance(content, bytes) else to_png(content)
        return Contents(io.BytesIO(data), len(data))
