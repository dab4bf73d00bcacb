"""A local HTTP proxy that tunnels, and a TLS certificate for the local server behind it."""

import asyncio
import base64
import re
import ssl
import subprocess
from contextlib import asynccontextmanager, closing, suppress
from types import SimpleNamespace


def trusted_tls(folder, monkeypatch):
    """A server's context for localhost and 127.0.0.1, which aiohttp trusts during the test."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ("-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1")
    files = ("-keyout", key, "-out", certificate)
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    trusting = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", trusting)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@asynccontextmanager
async def tunnelling_proxy(port):
    """Connects every CONNECT to this one local port. `own_ends` are its addresses as seen there."""
    proxy, tunnels = SimpleNamespace(own_ends=set(), credentials=set()), []

    async def copy(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()

    async def tunnel(reader, writer):
        tunnels.append(asyncio.current_task())
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        assert re.match(rf"CONNECT \S+:{port} ", head)
        for encoded in re.findall(r"Proxy-Authorization: Basic (\S+)", head):
            proxy.credentials.add(base64.b64decode(encoded).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        proxy.own_ends.add(far_writer.get_extra_info("sockname"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        proxy.port = server.sockets[0].getsockname()[1]
        yield proxy
    await asyncio.wait_for(asyncio.gather(*tunnels), 30)
