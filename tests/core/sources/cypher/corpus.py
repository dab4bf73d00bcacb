"""The guard's acceptance cases, and public queries that it must let through."""

import json
from pathlib import Path

import pytest

from tests.support.servers import shared_path


def _read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


CASES = _read(Path(__file__).parents[1] / "cases" / "cypher.jsonl")


def queries(expect):
    return [case["query"] for case in CASES if case["expect"] == expect]


def each_case(expect):
    chosen = [case for case in CASES if case["expect"] == expect]
    return pytest.mark.parametrize("query", queries(expect), ids=[case["id"] for case in chosen])


def shared_lines(relative):
    return _read(shared_path(relative))
