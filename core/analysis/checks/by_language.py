"""The checks for whichever language a source speaks."""

from core.analysis.checks import cypher, sql
from core.analysis.checks.inspection import Finding, Inspection
from core.analysis.checks.no_data import reads_no_data
from core.analysis.checks.uncounted import uncounted
from core.catalog import Clearance
from core.limits import Limits
from core.sources.result import Result
from core.sources.visibility import Visibility


async def inspection_of(
    clearance: Clearance, visibility: Visibility, limits: Limits, question: str = ""
) -> Inspection:
    grounder = clearance.configured.grounder
    return Inspection(
        source=clearance.source,
        visibility=visibility,
        schema=await grounder.schema(visibility),
        values=await grounder.values(visibility),
        question=question,
        seconds=limits.probe_seconds,
    )


async def check_names(query: str, inspection: Inspection) -> list[Finding]:
    if inspection.source.dialect == "cypher":
        return await cypher.check_names(query, inspection)
    return await sql.check_names(query, inspection)


async def check_meaning(query: str, result: Result, inspection: Inspection) -> list[Finding]:
    if findings := reads_no_data(query, inspection) or uncounted(query, inspection):
        return findings
    if inspection.source.dialect == "cypher":
        return await cypher.check_meaning(query, result, inspection)
    return await sql.check_meaning(query, result, inspection)
