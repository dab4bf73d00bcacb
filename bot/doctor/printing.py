"""Findings as lines: wrapped and coloured in a terminal, one to a line in a pipe."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from bot.doctor.findings import Finding
from core.redaction import Redactor
from core.text import counted, printable

_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "failed": "bold red"}
_MARGIN = " " * 11
_NARROWEST, _WIDEST = 30, 100


class Printer:
    def __init__(self, redact: Redactor) -> None:
        self.redact = redact
        self._console = Console(soft_wrap=True)

    def title(self, title: str) -> None:
        self._console.print(Text(self._safe(title), "bold"))

    def finding(self, finding: Finding) -> None:
        label = Text(f"  {finding.level}".ljust(len(_MARGIN)), _STYLES[finding.level])
        self._console.print(Text.assemble(label, self._wrapped(self._safe(finding.text))))
        for line in finding.to_copy:
            self._console.print(Text(f"{_MARGIN}  {self._safe(line)}", "cyan"))

    def summary(self, findings: Sequence[Finding]) -> None:
        levels = [finding.level for finding in findings]
        failures, warnings = levels.count("failed"), levels.count("warning")
        line = f"{counted(failures, 'failure')}, {counted(warnings, 'warning')}."
        style = _STYLES["failed" if failures else "warning" if warnings else "ok"]
        self._console.print(Text(f"\n{line if failures or warnings else 'All is well.'}", style))

    def _safe(self, text: str) -> str:
        """A line break in a server's or a table's name could pass for a finding of its own."""
        return printable(self.redact(text)).replace("\n", " ")

    def _wrapped(self, text: str) -> str:
        if not self._console.is_terminal:
            return text
        width = min(max(self._console.width, _NARROWEST), _WIDEST) - len(_MARGIN)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        return f"\n{_MARGIN}".join(lines)
