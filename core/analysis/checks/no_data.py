"""A model's query that reads nothing, so that its rows are the model's own words."""

import re

from core.analysis.checks.inspection import Finding, Inspection

_CLOCK = re.compile(r"\bnow\b|current_|curdate|\bdate(time)?\(\)", re.IGNORECASE)


def reads_no_data(query: str, inspection: Inspection) -> list[Finding]:
    text = query.casefold()
    if inspection.schema.dialect == "cypher":
        reads = bool(re.search(r"\b(match|call)\b|\)\s*<?-", text))
    else:
        _, _, after_from = text.partition("from")
        reads = any(table.bare_name.casefold() in after_from for table in inspection.schema.tables)
    if reads or not inspection.question or _CLOCK.search(text):
        return []
    message = "This query reads no table, so its values come from the model and not from your data."
    return [Finding("no-data", message)]
