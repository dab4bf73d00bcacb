"""The threadquery command, and servers that a test may crash, each in a process of its own."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.servers import server_url

SCRIPTS = Path(__file__).resolve().parents[2] / ".ci/servers"


class Running:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def entries(self):
        return [json.loads(line) for line in self.output.splitlines()]

    async def says(self, words):
        async with asyncio.timeout(120):
            while words not in self.output:
                assert self.process.returncode is None, self.output
                await asyncio.sleep(0.02)

    async def ended(self):
        return await asyncio.wait_for(self.process.wait(), 60)

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            await self.process.wait()


@pytest.fixture
async def launch(tmp_path, make_environment):
    """`await launch("serve", toml, **variables)` does not wait for it to be ready."""
    launched = []

    async def launch(command, *toml, **variables):
        log = tmp_path / f"{command}-{len(launched)}.log"
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "bot", command, "--port", "0"),
                env={"PATH": os.environ["PATH"], **make_environment(*toml, **variables)},
                cwd=tmp_path,
                stdout=output,
                stderr=output,
            )
        launched.append(Running(process, log))
        return launched[-1]

    yield launch
    for running in launched:
        await running.kill()
        print(running.output)


class OwnServer:
    def __init__(self, engine):
        # Where the shared one runs, this one can be started too.
        server_url(engine)
        self._script, self._folder = SCRIPTS / engine, Path(tempfile.mkdtemp())
        self._folder.chmod(0o755)
        self.url = self._do("start").strip().partition("=")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._do("stop", check=False)
        shutil.rmtree(self._folder, ignore_errors=True)

    def send(self, signal):
        os.kill(int((self._folder / "pid").read_text()), signal)

    async def crash(self):
        await asyncio.to_thread(self._do, "stop")

    async def resume(self):
        await asyncio.to_thread(self._do, "resume")

    def _do(self, verb, check=True):
        command = [self._script, verb, self._folder]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout


@pytest.fixture
def own_redis():
    with OwnServer("redis") as server:
        yield server


@pytest.fixture
def own_postgres():
    with OwnServer("postgres") as server:
        yield server
