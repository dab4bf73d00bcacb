"""Uploaded tables in the store, where every worker can reach them."""

import base64
from pathlib import Path

from memory.records import UploadedFile
from memory.store import Store, key

_CHUNK_BYTES = 1_000_000


class Uploads:
    """Each space's files by name, and the rows of each table under an id. Nothing expires."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, space: str) -> list[UploadedFile]:
        """Oldest first."""
        stored = await self._store.fields(key("files", space))
        return sorted(map(UploadedFile.model_validate_json, stored.values()), key=lambda f: f.at)

    async def keep(self, space: str, file: UploadedFile) -> None:
        """Its rows must be stored already."""
        await self._store.put_field(
            key("files", space), file.name.casefold(), file.model_dump_json()
        )

    async def remove(self, space: str, file: UploadedFile) -> None:
        await self._store.delete_field(key("files", space), file.name.casefold())
        await self.drop_rows(file)

    async def drop_rows(self, file: UploadedFile) -> None:
        for table in file.tables:
            await self._store.delete_under(key("file-rows", table.data))

    async def put_rows(self, data_id: str, data: bytes) -> None:
        for start in range(0, len(data), _CHUNK_BYTES):
            text = base64.b64encode(data[start : start + _CHUNK_BYTES]).decode()
            await self._store.put_field(key("file-rows", data_id), str(start), text)

    async def fetch_rows(self, data_id: str, size: int, path: Path) -> bool:
        """False if they are no longer there."""
        with path.open("wb") as file:
            for start in range(0, size, _CHUNK_BYTES):
                if (text := await self._store.field(key("file-rows", data_id), str(start))) is None:
                    return False
                file.write(base64.b64decode(text))
        return True
