"""A query that works as written gives the same rows through the product."""

import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from functools import cache

import pytest

from core.types.cells import to_cell
from tests.support.model_fake import sql
from tests.support.servers import shared_path

pytestmark = pytest.mark.slow

SPIDER = (
    "battle_death",
    "concert_singer",
    "cre_Doc_Template_Mgt",
    "employee_hire_evaluation",
    "museum_visit",
    "orchestra",
    "poker_player",
    "singer",
    "tvshow",
    "world_1",
)


def lines(path):
    return [json.loads(line) for line in shared_path(path).read_text("utf-8").splitlines()]


@cache
def cases_by_database():
    """Pairs of a question and a query: GPT-4's for Spider, and the references for Sakila."""
    published = {one["id"]: one["prediction"] for one in lines("data/spider/gpt-4.jsonl")}
    cases = defaultdict(dict)
    for one in lines("data/spider/dev.jsonl"):
        cases[one["db"]][one["question"], published.pop(one["id"])] = None
    for one in lines("questions/sakila.jsonl"):
        cases["sakila"][one["question"], one["query"]] = None
    for one in lines("questions/misleading.jsonl"):
        for query in (one["misleading"], one["sound"]):
            cases["sakila"]["How many films, rentals or payments?", query] = None
    assert not published
    assert set(cases) == {*SPIDER, "sakila"}
    return cases


def rows_alone(path, query):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        try:
            return Counter(tuple(map(to_cell, row)) for row in database.execute(query))
        except sqlite3.Error:
            return None


@pytest.mark.parametrize("name", [*SPIDER, "sakila"])
async def test_a_query_that_runs_alone_gives_the_same_rows(start, model, name):
    folder = "sakila" if name == "sakila" else "spider/databases"
    path = shared_path(f"data/{folder}/{name}.sqlite")
    # Without rows to share, the model is not called for a sentence.
    ask = await start("[model]\nshare_rows = false", model=model, DATABASE_URL=f"sqlite:///{path}")
    for number, (question, query) in enumerate(cases_by_database()[name]):
        expected = rows_alone(path, query)
        if expected is None:
            continue
        model.script.clear()
        model.says(*[sql(query)] * 3)
        answer = await ask(question, channel=f"slack:C{number}", user=f"slack:U{number}")
        assert answer.results, (query, answer.run.error)
        [(ran, result)] = answer.results
        assert ran.text == query
        if result.truncated:
            assert Counter(result.rows) <= expected, query
        else:
            assert Counter(result.rows) == expected, query
