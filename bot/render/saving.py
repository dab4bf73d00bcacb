"""A reply's reports and pictures as files in a folder, for a person at a terminal."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.render.charts import to_png
from bot.render.report_files import report_files
from core.reply import Chart, File, Network, Reply, Table

KEPT_FILES = 200
# Whatever else a person keeps in the folder is not ours to remove.
_OURS = re.compile(r".+-[0-9a-f]{8,}\.(md|html|png)")


@dataclass(frozen=True)
class Saved:
    paths: tuple[Path, ...] = ()
    failure: str = ""


def save_files(reply: Reply, run_id: str, folder: Path) -> Saved:
    """Blocks while it draws and writes."""
    paths: list[Path] = []
    try:
        for name, content in _files(reply):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stem, _, suffix = name.rpartition(".")
            path, copy = folder / f"{stem}-{run_id}.{suffix}", 1
            while path in paths:
                copy += 1
                path = folder / f"{stem}-{copy}-{run_id}.{suffix}"
            path.write_bytes(content)
            paths.append(path)
    except OSError as error:
        failure = (
            f"A file could not be saved in {folder}: {error.strerror}. "
            "Mend that, or set THREADQUERY_HOME to another folder, and ask again."
        )
        return Saved(tuple(paths), failure)
    if paths:
        _remove_oldest(folder)
    return Saved(tuple(paths))


def _files(reply: Reply) -> Iterator[tuple[str, bytes]]:
    # Beside a table, a chart is an extra that is not worth the wait for matplotlib.
    has_table = any(isinstance(part, Table) for part in reply.parts)
    for part in reply.parts:
        if isinstance(part, File):
            yield from report_files(part).items()
        elif isinstance(part, Chart | Network) and not has_table:
            yield "chart.png" if isinstance(part, Chart) else "network.png", to_png(part)


def _remove_oldest(folder: Path) -> None:
    # Another process may be clearing up too, and the next save tries again.
    with suppress(OSError):
        ours = [path for path in folder.iterdir() if _OURS.fullmatch(path.name)]
        for path in sorted(ours, key=lambda path: path.stat().st_mtime_ns)[:-KEPT_FILES]:
            path.unlink()
