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


@cases("fixed.txt")
async def test_a_fixed_query_gives_the_rows_of_its_twin(sakila, case):
    kind, _, faulty, sound = case
    assert (await sakila.findings(faulty))[0].kind == kind
    assert await sakila.rows(await sakila.fixed(faulty)) == await sakila.rows(sound)


@cases("found.txt")
async def test_any_other_fault_is_reported_and_not_rewritten(sakila, case):
    kind, question, faulty, *evidence = case
    findings = await sakila.findings(faulty, question)
    assert {(finding.kind, finding.fix) for finding in findings} == {(kind, None)}
    assert all(words in findings[0].message for words in evidence)


@cases("sound.txt")
async def test_a_sound_query_raises_no_alarm(sakila, case):
    _, question, query = case
    assert await sakila.findings(query, question) == []


@pytest.mark.parametrize("sakila", ENGINES, indirect=True)
async def test_a_misleading_query_is_found_and_its_sound_twin_is_not(sakila):
    for line in shared_path("questions/misleading.jsonl").read_text().splitlines():
        pair = json.loads(line)
        assert [finding.kind for finding in await sakila.findings(pair["misleading"])] == [
            pair["kind"]
        ]
        assert await sakila.findings(pair["sound"]) == []
