import json
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pytest

from core.evaluation.grading import read_cases, same_rows
from core.grounding.context_file import read_context
from core.types.errors import SettingsError
from tests.support.model_fake import Raw, sql

COUNT = "SELECT count(*) FROM customer"


@pytest.mark.parametrize(
    ("answer", "reference", "same"),
    [
        ([["b", 2], ["A", 1]], [["a"], ["B"]], True),
        ([[Decimal("1.004")]], [[1]], True),
        ([[1.01]], [[1]], False),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False),
        ([[1], [1]], [[1]], False),
        ([[1], [2]], [[1], [1]], False),
        ([[1, 2], [1, 3]], [[1], [2]], True),
        ([[107]], [["GINA"]], False),
        ([], [], True),
        ([[datetime(2024, 3, 1, 9)]], [["2024-03-01T09:00:00"]], True),
    ],
)
def test_rows_are_compared_by_their_values(answer, reference, same):
    assert same_rows(answer, reference) == same


def test_each_verdict_is_counted_and_an_interrupted_run_resumes(shell, model, shop_url, tmp_path):
    references = [COUNT, COUNT, COUNT, COUNT, None, "SELECT nope FROM customer"]
    cases = [
        {"question": f"Question {n}", "query": q, "db": "shop"} for n, q in enumerate(references)
    ]
    (tmp_path / "cases.jsonl").write_text("\r\n\r\n".join(map(json.dumps, cases)), "utf-8-sig")
    model.says(sql(COUNT), "", sql(f"{COUNT} WHERE id < 3"), "", Raw(401))
    stopped = shell("eval", "cases.jsonl", model=model, DATABASE_URL=shop_url)
    assert stopped.returncode == 1
    assert "The same command then resumes" in stopped.stderr

    model.says(sql("SELECT name FROM customer ORDER BY country LIMIT 1"), "CANNOT", "CANNOT")
    done = shell("eval", "cases.jsonl", "--json", model=model, DATABASE_URL=shop_url)
    figures = json.loads(done.stdout)
    assert [grade["verdict"] for grade in figures["grades"]] == [
        "right",
        "wrong without one",
        "wrong with a warning",
        "declined",
        "right",
        "bad reference",
    ]
    assert (figures["right"], figures["model_calls"], figures["tokens"]) == (2, 7, 770)
    assert sum("Question 0" in prompt for prompt in model.prompts) == 2


def test_a_bad_line_is_named_before_anything_is_asked(shell, shop_url, tmp_path):
    (tmp_path / "cases.jsonl").write_text('{"question": "a", "query": null}\n{"query": "b"}')
    done = shell("eval", "cases.jsonl", DATABASE_URL=shop_url)
    assert "cases.jsonl, line 2: question: it is missing" in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[{"question": "a", "query": null}]', "line 1, is no object. Write one whole object"),
        ('[\n{"question": "a", "query": null}\n]', "line 1, .* Write one whole object"),
        ('{"question": "a", "query": null},', "line 1, .* a comma"),
        ("\n{“question”: “a”}", "line 2, .* straight quotes"),
        ('{"question": " ", "query": null}', "line 1: question: "),
        ('{"question": "a", "query": null, "rows": [[]]}', "line 1: rows.1: "),
    ],
)
def test_a_file_of_questions_in_another_form_is_named(tmp_path, text, words):
    (path := tmp_path / "cases.jsonl").write_text(text, "utf-8")
    with pytest.raises(SettingsError, match=words):
        read_cases(path)


def test_without_a_file_it_names_the_verified_questions_that_broke(shell, shop_url, tmp_path):
    lines = [
        f"/verify as count customers ```{COUNT}```",
        "/verify as cities ```SELECT city FROM customer```",
    ]
    shell("chat", stdin="\n".join(lines), DATABASE_URL=shop_url)
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.execute("ALTER TABLE customer RENAME city TO town")
    done = shell("eval", DATABASE_URL=shop_url)
    assert done.returncode == 1
    assert done.stdout.startswith("shop: cities\n")
    assert "1 of 2 verified questions broken" in done.stdout


def test_a_drafted_context_file_can_be_read(shell, shop_url, tmp_path):
    (path := tmp_path / "shop.yaml").write_text(shell("context", DATABASE_URL=shop_url).stdout)
    assert "signed_up" in path.read_text()
    assert read_context(path).verified == ()


def test_a_timestamp_at_midnight_is_its_day():
    assert same_rows([["2023-06-01"]], [["2023-06-01T00:00:00+00:00"]])
    assert not same_rows([["2023-06-01"]], [["2023-06-01 09:30:00"]])
