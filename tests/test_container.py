"""The Dockerfile and compose.yaml, held against the real settings and command line.

No image is built here.
"""

import json
import os
import re
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import patch

import pytest
from ruamel.yaml import YAML

from bot.app.environment import Environment, password_in
from bot.app.settings import load_settings
from bot.cli.main import build_parser

ROOT = Path(__file__).parents[1]
COMPOSE_TEXT = (ROOT / "compose.yaml").read_text(encoding="utf-8")
SERVICES = YAML(typ="safe").load(COMPOSE_TEXT)["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8").replace("\\\n", "")
VARIABLES = {name.upper() for name in Environment.model_fields}
REFERENCE = re.compile(r"\$\$|\$\{(\w+)(?::([-?])([^}]*))?\}")
OF_COMPOSE = {name for name, _, _ in REFERENCE.findall(COMPOSE_TEXT) if name} - VARIABLES
PASSWORD = "p@ss:w#rd?%41"


def instructions(name):
    return re.findall(rf"^{name} +(.*)", DOCKERFILE, re.M)


IMAGE = dict(pair.split("=") for pair in instructions("ENV")[-1].split())
[PORT] = map(int, instructions("EXPOSE"))


def parsed(command):
    program, *arguments = command
    assert program == "threadquery"
    return build_parser().parse_args(arguments)


def test_the_build_is_given_all_that_it_copies_and_nothing_else():
    rules = (ROOT / ".dockerignore").read_text(encoding="utf-8").splitlines()
    copied = {p for line in instructions("COPY") if "--from" not in line for p in line.split()[:-1]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert copied == {
        *packages,
        project["project"]["readme"],
        "pyproject.toml",
        "requirements.lock",
    }
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied


def test_the_lock_fixes_the_version_of_every_dependency():
    """As a constraint, it would let one that it lacks be installed at any version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = {re.match(r"[\w.-]+", line)[0].replace(".", "-") for line in project["dependencies"]}
    assert names <= set(re.findall(r"^([\w-]+)==", (ROOT / "requirements.lock").read_text(), re.M))
    assert re.findall(r"(\S+) requirements.lock", " ".join(instructions("RUN"))) == ["--constraint"]


@pytest.mark.skipif(sys.platform != "linux", reason="the image is Linux")
@pytest.mark.parametrize("env_file", [{}, dict.fromkeys(VARIABLES, "")], ids=["none", "example"])
def test_state_lands_in_the_volume(tmp_path, env_file):
    with patch.dict(os.environ, IMAGE | env_file, clear=True):
        assert [str(load_settings(folder=tmp_path).home)] == instructions("VOLUME")


@pytest.mark.parametrize(("token", "host"), [("", "127.0.0.1"), ("a-token", "0.0.0.0")])
def test_the_image_listens_beyond_loopback_only_with_a_token(tmp_path, token, host):
    (tmp_path / "threadquery").write_text('#!/bin/sh\necho threadquery "$@"')
    (tmp_path / "threadquery").chmod(0o700)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "THREADQUERY_API_TOKEN": token}
    [command] = map(json.loads, instructions("CMD"))
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    options = parsed(ran.stdout.split())
    assert (options.command, options.host, options.port) == ("serve", host, PORT)
    assert ("THREADQUERY_API_TOKEN is not set" in ran.stderr) == (not token)


@pytest.mark.parametrize(("status", "exit_status"), [(200, 0), (503, 1)])
def test_the_health_check(status, exit_status):
    class Health(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/healthz" else 404)
            self.end_headers()

    _, *arguments, script = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])
    with HTTPServer(("127.0.0.1", 0), Health) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        script = script.replace(str(PORT), str(server.server_port))
        assert str(server.server_port) in script
        assert subprocess.call([sys.executable, *arguments, script]) == exit_status


@pytest.mark.parametrize(("name", "command"), [("bot", "serve"), ("worker", "worker")])
def test_a_service_gets_a_command_and_settings_that_work(tmp_path, name, command):
    service = SERVICES[name]
    options = parsed(service["command"])
    assert (options.command, options.port) == (command, PORT)
    assert service["stop_grace_period"] == "90s"

    dotenv = dict.fromkeys(VARIABLES, "") | dict.fromkeys(OF_COMPOSE, PASSWORD)
    dotenv |= {"THREADQUERY_API_TOKEN": "a-token", "THREADQUERY_HOME": "~/on-the-host"}
    own = {
        key: REFERENCE.sub(lambda found: dotenv[found[1]] if found[1] else "$", value)
        for key, value in service["environment"].items()
    }
    assert own.keys() <= VARIABLES | OF_COMPOSE
    settings = load_settings(IMAGE | dotenv | own, tmp_path)
    assert settings.api_token.get_secret_value() == "a-token"
    assert password_in(settings.redis_url) == password_in(settings.knowledge_url) == PASSWORD
    assert [str(settings.home)] == instructions("VOLUME")
    assert f".:{instructions('WORKDIR')[-1]}:ro" in service["volumes"]


def test_the_variables_of_compose_are_documented_and_not_taken_for_misspellings(tmp_path):
    (tmp_path / ".env").write_text("".join(f"{name}=x\n" for name in OF_COMPOSE))
    assert load_settings({}, tmp_path).sources == {}
    manual = (ROOT / "docs/docker.md").read_text(encoding="utf-8")
    assert OF_COMPOSE
    assert [name for name in OF_COMPOSE if name not in manual] == []


def test_no_secret_has_a_default_and_no_port_leaves_the_machine():
    defaults = {
        name for name, kind, text in REFERENCE.findall(COMPOSE_TEXT) if kind == "-" and text
    }
    assert {name for name in defaults if not name.endswith("_PORT")} == set()
    for service in SERVICES.values():
        assert service["restart"] == "unless-stopped"
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
