"""Runs the checks on queries against a real graph, as the analyst does."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass

from core.checks.check import Inspection
from core.checks.registry import check_after, check_before
from core.grounding.grounder import Grounder
from core.sources.cypher.source import CypherSource
from core.types.options import Limits
from core.types.visibility import Visibility

_ROUNDS = 6
_EVERYTHING = Visibility()


@dataclass(kw_only=True)
class _Recorded(Inspection):
    probes: list

    async def _run(self, query):
        result = await super()._run(query)
        self.probes.append((query, result))
        return result


class Reviewer:
    def __init__(self, run, source, grounder):
        self._run, self._source, self._grounder = run, source, grounder
        self.probes = []

    def inspection(self, visibility=_EVERYTHING, **fields):
        self.probes = []
        fields = {
            "schema": self._run(self._grounder.schema(visibility)),
            "values": self._run(self._grounder.values(visibility)),
            "seconds": 20,
            **fields,
        }
        return _Recorded(
            source=self._source,
            visibility=visibility,
            probes=self.probes,
            **fields,
        )

    def result(self, query):
        return self._run(self._source.query(query, _EVERYTHING))

    def rows(self, query):
        return sorted(self.result(query).rows, key=repr)

    def findings(self, query, question="", **fields):
        inspection = self.inspection(by_model=bool(question), **fields)
        found = self._run(check_before(query, inspection, question))
        found = found or self._run(check_after(query, self.result(query), inspection, question))
        if not fields:
            assert [probe for probe, result in self.probes if result is None] == []
        return found

    def fixed(self, query, question=""):
        """The query after all its fixes, which must leave nothing to be found."""
        for _ in range(_ROUNDS):
            findings = self.findings(query, question)
            fix = next((finding.fix for finding in findings if finding.fix), None)
            if fix is None:
                assert findings == []
                return query
            query = fix.query
        raise AssertionError(f"the fixes do not come to an end: {query}")

    def reported(self, query, question=""):
        """The one finding of a query, which must come without a fix."""
        [finding] = self.findings(query, question)
        assert finding.fix is None
        return finding


@contextmanager
def reviewing(address):
    """With a loop of its own, so that the schema and the values are read once for all tests."""

    async def locate():
        return address

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        source = CypherSource("graph", locate, Limits())
        grounder = Grounder(source)
        runner.run(grounder.prepare())
        yield Reviewer(runner.run, source, grounder)
        runner.run(grounder.close())
        runner.run(source.close())
