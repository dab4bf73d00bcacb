"""The files that `context.file_path` may name."""

import os
from pathlib import Path

from bot.adapters.http.adapter import Upload
from core.errors import BadInput
from core.knowledge.options import KnowledgeOptions
from core.knowledge.reading.document import check_size
from core.text import shorten


def read_inside(folder: Path | None, named: str, options: KnowledgeOptions) -> Upload:
    """Blocking. It is read here, since a worker's machine may not have the folder."""
    if folder is None:
        raise BadInput(
            "context.file_path needs a folder to read from. "
            'An admin can add folder = "…" under [http] in threadquery.toml.'
        )
    root = Path(os.path.realpath(folder))
    path, shown = Path(os.path.realpath(root / named)), shorten(named, 200)
    try:
        # One message for both, which then says nothing of what exists outside.
        if not (path.is_relative_to(root) and path.is_file()):
            raise BadInput(f"There is no file {shown} inside the folder that [http] names.")
        check_size(shown, path.stat().st_size, options)
        return Upload(Path(named).name, path.read_bytes())
    except OSError as error:
        raise BadInput(f"{shown} cannot be read: {error.strerror}.") from None
