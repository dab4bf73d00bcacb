"""A list of ids or names, where the question asks how many there are."""

import re

from core.analysis.checks.inspection import Finding, Inspection, Mend
from core.analysis.words import words

_HOW_MANY = re.compile(r"(?:how many|count the|count all) (?!.*\b(?:and|each|per|by|which|what)\b)")
_RETURNED = re.compile(r"\bRETURN\s+(?:DISTINCT\s+)?(\w+)\.(\w+)(?:\s+AS\s+\w+)?\s*;?\s*\Z", re.I)
_SELECTED = re.compile(r"\s*SELECT\s+(?:DISTINCT\s+)?(?:\w+\.)?(\w+)\s+FROM\s", re.IGNORECASE)
_LIMITED = re.compile(r"\b(?:limit|union|group by|fetch|skip)\b", re.IGNORECASE)


def uncounted(query: str, inspection: Inspection) -> list[Finding]:
    if not _HOW_MANY.match(" ".join(words(inspection.question)) + " ") or _LIMITED.search(query):
        return []
    if inspection.schema.dialect == "cypher":
        found = _RETURNED.search(query)
        counting = f"{query[: found.start()]}RETURN count(DISTINCT {found[1]})" if found else ""
    else:
        found = _SELECTED.match(query)
        counting = f"SELECT COUNT(*) FROM (\n{query.rstrip().rstrip(';')}\n) AS listed"
    # Any other column may itself hold the number, as units in stock do.
    if not found or words(found.groups()[-1])[-1:] not in (["id"], ["name"], ["title"]):
        return []
    mend = Mend(counting, "Counted the records, since the question asks how many.")
    return [Finding("uncounted", "This lists the records, and does not count them.", mend)]
