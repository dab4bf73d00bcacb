"""A loopback relay in front of a test server, to cut or freeze its connections."""

import asyncio
from contextlib import suppress

from sqlalchemy import make_url


class Relay:
    def __init__(self, database):
        self._database = database
        self._port = 0
        self._writers = []
        self._copying = []
        self.frozen = False

    @property
    def url(self):
        return self._database.url_with(port=self._port)

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self._port)
        self._port = self._server.sockets[0].getsockname()[1]

    async def stop(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*self._copying)

    async def _serve(self, reader, writer):
        url = make_url(self._database.url)
        server_reader, server_writer = await asyncio.open_connection(url.host, url.port)
        self._writers += [writer, server_writer]
        self._copying += [
            asyncio.create_task(self._copy(reader, server_writer)),
            asyncio.create_task(self._copy(server_reader, writer)),
        ]

    async def _copy(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                if not self.frozen:
                    writer.write(data)
        writer.close()
