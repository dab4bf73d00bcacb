"""The examples of the Cypher direction competition, each on a graph of its own schema."""

import csv
import re

from core.checks.check import Inspection
from core.checks.registry import check_before
from core.sources.result import Result
from core.types.schema import Link, Schema, TableSchema
from core.types.visibility import Visibility
from tests.support.servers import shared_path


class _NothingBeyondTheSchema(Inspection):
    async def probe(self, query):
        # The examples say nothing of properties, so a probe for one cannot be answered.
        return None if " WHERE " in query else Result(("found",), ())


def _inspection(triples):
    found = re.findall(r"\((\w+), (\w+), (\w+)\)", triples)
    links = tuple(Link(start, end, relationship=kind) for start, kind, end in found)
    labels = {TableSchema(name, (), "label") for link in links for name in (link.start, link.end)}
    types = {TableSchema(link.relationship, (), "relationship") for link in links}
    schema = Schema("cypher", (*labels, *types), links)
    return _NothingBeyondTheSchema(source=None, visibility=Visibility(), schema=schema, values=None)


async def test_all_examples_come_out_as_published():
    with shared_path("data/cypher/direction-examples.csv").open(encoding="utf-8") as file:
        examples = list(csv.DictReader(file))
    assert len(examples) == 74
    for example in examples:
        statement, correct = example["statement"], example["correct_query"]
        findings = await check_before(statement, _inspection(example["schema"]))
        kinds = [finding.kind for finding in findings]
        if not correct:
            assert kinds == ["wrong-join"], statement
        elif correct == statement:
            assert kinds == [], statement
        else:
            assert kinds == ["wrong-direction"], statement
            assert findings[0].fix.query == correct
