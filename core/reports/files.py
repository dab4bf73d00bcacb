"""A report as a file."""

import re
from collections.abc import Sequence

from core.reply import File, Part
from core.text import fold, shorten


def report_file(title: str, parts: Sequence[Part]) -> File:
    stem = "-".join(re.findall("[a-z0-9]+", fold(title)))[:50].strip("-")
    return File(stem or "report", shorten(title, 200), tuple(parts))
