"""What the doctor says of the home folder, Redis and the knowledge graph."""

import shutil
import socket
import subprocess
import time

import pytest

from bot.cli.serve import serve
from core.types.errors import SettingsError
from tests.support.servers import server_url

MANAGED = ("--rename-command", "CONFIG", "")
SOUND = ["ok Append-only persistence is on.", "ok No key is evicted when memory is full."]


@pytest.fixture
def redis_with(tmp_path_factory):
    """Starts a Redis of the test's own, since its settings are what is tested."""
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    folder, started = tmp_path_factory.mktemp("redis"), []
    path = str(folder / "socket")

    def start(*options):
        command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", *options]
        started.append(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        with socket.socket(socket.AF_UNIX) as probe:
            while probe.connect_ex(path):
                assert started[-1].poll() is None
                time.sleep(0.01)
        return f"unix://{path}"

    yield start
    for server in started:
        server.kill()
        server.wait()


async def test_a_sound_redis_that_forbids_config(doctor, redis_with):
    report = await doctor(REDIS_URL=redis_with("--appendonly", "yes", *MANAGED))
    assert report.under("Memory and queue")[1:] == SOUND
    assert report.under("Knowledge graph")[0].startswith(
        "warning REDIS_URL is set and KNOWLEDGE_URL is not"
    )


async def test_a_redis_that_can_lose_keys(doctor, redis_with):
    report = await doctor(REDIS_URL=redis_with("--maxmemory-policy", "volatile-lru", *MANAGED))
    assert report.status == 0
    assert "warning  Append-only persistence is off" in report.text
    assert "warning  The eviction policy volatile-lru drops keys" in report.text


async def test_redis_cluster_is_refused_here_and_at_the_start(doctor, redis_with, make_settings):
    # Its bus needs a port, though no other node will call.
    with socket.create_server(("127.0.0.1", 0)) as free:
        bus = ("--bind", "127.0.0.1", "--cluster-port", str(free.getsockname()[1]))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = ("--port", str(free.getsockname()[1]))
    url = redis_with("--cluster-enabled", "yes", *bus, *port)
    [line] = (await doctor(REDIS_URL=url)).under("Memory and queue")
    assert line.startswith("failed REDIS_URL points at a Redis Cluster")
    with pytest.raises(SettingsError, match="Redis Cluster"):
        await serve(make_settings(REDIS_URL=url), "127.0.0.1", 0)


async def test_a_redis_that_tells_nothing(doctor, redis_with):
    report = await doctor(REDIS_URL=redis_with("--rename-command", "INFO", "", *MANAGED))
    assert report.status == 0
    assert report.text.count("warning  Redis does not tell") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--requirepass", "other"), "password"), (("--maxmemory", "1"), "maxmemory")],
)
async def test_a_redis_that_takes_no_write(doctor, redis_with, options, cause):
    [line] = (await doctor(REDIS_URL=redis_with(*options))).under("Memory and queue")
    assert line.startswith("failed")
    assert cause in line


async def test_every_store_broken_at_once(doctor, tmp_path, dead_port):
    (tmp_path / "home").write_text("a file")
    report = await doctor(
        REDIS_URL=f"redis://:hunter22@127.0.0.1:{dead_port}",
        KNOWLEDGE_URL=f"bolt://neo4j:hunter22@127.0.0.1:{dead_port}",
    )
    for title, setting in {
        "Home folder": "THREADQUERY_HOME",
        "Memory and queue": "REDIS_URL",
        "Knowledge graph": "KNOWLEDGE_URL",
    }.items():
        [line] = report.under(title)
        assert line.startswith("failed")
        assert setting in line
    assert report.under("Source shop")[0].startswith("ok")
    assert "hunter22" not in report.text


async def test_a_knowledge_graph_in_neo4j(doctor):
    url = server_url("knowledge")
    [line] = (await doctor(KNOWLEDGE_URL=url)).under("Knowledge graph")
    assert line.startswith("ok Neo4j answers")
    shared = await doctor(f'[sources.graph]\nurl = "{url}"', KNOWLEDGE_URL=url)
    assert "the same database as the source graph" in shared.under("Knowledge graph")[0]
