import json
import random

import pytest

from core.checks.check import Inspection
from core.checks.cypher.parsing.reader import read_outline
from core.checks.cypher.parsing.text import QueryText
from core.checks.registry import check_after, check_before
from core.sources.result import Result
from tests.support.servers import shared_path

ONE_ROW = Result(("found",), ((1,),))


def lines(relative):
    return [json.loads(line) for line in shared_path(relative).read_text("utf-8").splitlines()]


class _FindingNothing(Inspection):
    async def probe(self, query):
        return Result((), ())


@pytest.fixture
def doubting(northwind):
    """Every probe confirms the suspicion, so that each check goes on to its fix."""
    real = northwind.inspection()
    return _FindingNothing(
        source=real.source, visibility=real.visibility, schema=real.schema, values=real.values
    )


def test_the_reference_queries_raise_no_alarm_and_cost_few_probes(northwind):
    for reference in lines("questions/northwind.jsonl"):
        assert northwind.findings(reference["query"], reference["question"]) == []
        assert len(northwind.probes) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "",
        "SELECT 1 GROUP BY",
        "MATCH (n RETURN 'n",
        "CREATE (n:Nothing)",
        "RETURN " + "NOT " * 5_000 + "true",
        "MATCH (p:Product) RETURN p" + ".a" * 5_000,
        "RETURN \ud800",
    ],
    ids=range(7),
)
async def test_unreadable_text_gets_no_fix(doubting, text):
    findings = await check_before(text, doubting) + await check_after(text, ONE_ROW, doubting)
    assert [finding for finding in findings if finding.fix] == []


async def test_each_fix_of_a_mangled_query_changes_it_and_parses(doubting):
    chance, fixes = random.Random(0), 0
    for row in lines("data/cypher/northwind.jsonl")[::2]:
        words = row["query"].split()
        words[chance.randrange(len(words))] = chance.choice(words)
        for text in (row["query"], " ".join(words)):
            names = await check_before(text, doubting)
            for finding in names + await check_after(text, ONE_ROW, doubting):
                if finding.fix:
                    assert finding.fix.query != text
                    read_outline(QueryText(finding.fix.query))
                    fixes += 1
    assert fixes > 0
