"""The cases in the text files beside this one, on every engine."""

import json
from pathlib import Path

import pytest

from tests.support.servers import shared_path

pytestmark = pytest.mark.asyncio(loop_scope="module")
ENGINES = ("sqlite", "mariadb", "postgres")


def cases(name):
    paragraphs = Path(__file__).with_name(name).read_text(encoding="utf-8").split("\n\n")[1:]
    found = []
    for number, paragraph in enumerate(paragraphs, start=1):
        head, *lines = paragraph.splitlines()
        kind, *engines = head.split()
        question = lines.pop(0).removeprefix("? ") if lines[0].startswith("? ") else ""
        found += [
            pytest.param(engine, (kind, question, *lines), id=f"{engine}-{number}-{kind}")
            for engine in engines or ENGINES
        ]
    return pytest.mark.parametrize(("sakila", "case"), found, indirect=["sakila"])


@cases("mended.txt")
async def test_a_mended_query_gives_the_rows_of_its_twin(sakila, case):
    kind, question, faulty, sound = case
    mended = await sakila.mend(faulty, question)
    assert kind in mended.kinds
    assert mended.left == []
    assert await sakila.rows(mended.query) == await sakila.rows(sound), mended.query


@cases("warned.txt")
async def test_a_fault_without_a_certain_fix_is_only_named(sakila, case):
    kind, question, faulty, evidence = case
    [finding] = await sakila.findings(faulty, question)
    assert (finding.kind, finding.mend) == (kind, None)
    assert evidence in finding.message


@cases("sound.txt")
async def test_a_sound_query_raises_no_alarm(sakila, case):
    _, question, query = case
    assert await sakila.findings(query, question) == []


@pytest.mark.parametrize("sakila", ENGINES, indirect=True)
@pytest.mark.parametrize("line", range(8))
async def test_the_eight_kinds(sakila, line):
    pair = json.loads(shared_path("questions/misleading.jsonl").read_text().splitlines()[line])
    mended = await sakila.mend(pair["misleading"])
    assert mended.kinds == [pair["kind"]]
    assert await sakila.findings(pair["sound"]) == []
    if pair["kind"] != "hidden-tie":
        assert await sakila.rows(mended.query) == await sakila.rows(pair["sound"])
