"""Checks of a SQL query, before and after it runs, with a mend where the fix is certain."""

from core.analysis.checks.sql.checking import check_meaning, check_names

__all__ = ["check_meaning", "check_names"]
