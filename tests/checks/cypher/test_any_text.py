import json
import random

import pytest

from core.analysis.checks.cypher import check_meaning, check_names
from core.analysis.checks.cypher.reader import read_outline
from core.analysis.checks.cypher.text import Text
from core.analysis.checks.inspection import Inspection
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
    """Every probe confirms the suspicion, so that each check goes on to its mend."""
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
async def test_unreadable_text_gets_no_mend(doubting, text):
    findings = await check_names(text, doubting) + await check_meaning(text, ONE_ROW, doubting)
    assert [finding for finding in findings if finding.mend] == []


async def test_each_mend_of_a_mangled_query_changes_it_and_parses(doubting):
    chance, mends = random.Random(0), 0
    for row in lines("data/cypher/northwind.jsonl")[::2]:
        words = row["query"].split()
        words[chance.randrange(len(words))] = chance.choice(words)
        for text in (row["query"], " ".join(words)):
            names = await check_names(text, doubting)
            for finding in names + await check_meaning(text, ONE_ROW, doubting):
                if finding.mend and "Cypher has no" not in finding.message:
                    assert finding.mend.query != text
                    read_outline(Text(finding.mend.query))
                    mends += 1
    assert mends > 20
