"""An analysis as a reply: a conclusion, a waterfall, and a table that adds up exactly."""

from collections import defaultdict
from decimal import Decimal

from pydantic import JsonValue

from core.reports.change.analysis import Analysis
from core.reports.change.causes import Amounts, Cause, Cube, contribution, effects
from core.types.cells import Cell, to_json, to_text
from core.types.errors import BadInput
from core.types.formatting import column_for_people, name_in_words
from core.types.reply import Chart, Notice, Part, Series, Table, Text
from core.types.text import capitalized, counted, listed, shorten

_REST = "Everything else"
_EXAMPLES = 4
_DIGITS = 4


class ChangeReport:
    """`expected` is the direction that the question spoke of: -1, 1, or 0 for none."""

    def __init__(self, analysis: Analysis, expected: int = 0) -> None:
        self._analysis, self._expected = analysis, expected
        cube = self._cube = analysis.split.cube
        whole = self._whole = cube.whole
        if cube.is_ratio and not (whole.before_total and whole.after_total):
            raise BadInput("A denominator adds up to 0, so there is no ratio to compare.")
        self._name = _words(analysis.measure)
        self._change = self._added(whole)
        # Of a ratio, four digits count. An amount keeps its cents.
        size = max(abs(value or Decimal()) for value in (*self._levels(whole), self._change))
        places = max(2, _DIGITS - 1 - size.adjusted()) if size else 0
        is_whole = not cube.is_ratio and all(n == int(n) for part in cube.amounts for n in part)
        self._unit = Decimal(1).scaleb(0 if is_whole else -places)

    @property
    def conclusion(self) -> str:
        return " ".join([self._headline(), self._account()]).strip()

    @property
    def parts(self) -> tuple[Part, ...]:
        analysis = self._analysis
        caveats = (Notice(text, "warning") for text in analysis.caveats)
        names = [_words(name) for name in analysis.looked_at]
        said = f"I looked at {counted(len(names), 'dimension')}: {listed(names, 8)}."
        if unread := [_words(name) for name in analysis.unread]:
            said += f" I could not split it by {listed(unread, 5)}."
        looked = [Notice(said)] * bool(names or unread)
        shown = (self._chart(), self.table) if self._change else ()
        return (Text(self.conclusion), *caveats, *shown, *looked)

    @property
    def causes(self) -> list[JsonValue]:
        count = 4 if self._cube.is_ratio else 2
        return [
            {
                "slice": {name: to_json(value) for name, value in cause.slice.items()},
                **{
                    name: _plain(n)
                    for name, n in zip(Amounts._fields[:count], cause.amounts, strict=False)
                },
                "share": round(float(self._added(cause.amounts) / self._change), 4),
            }
            for cause in self._analysis.causes
        ]

    @property
    def table(self) -> Table:
        """The last part takes up what rounding leaves over."""
        analysis, slices = self._analysis, self._slices()
        rows = [self._figures(amounts) for _, amounts in slices]
        total = self._figures(self._whole)
        if self._cube.is_ratio:
            rest = self._figures(self._whole.without([amounts for _, amounts in slices]))
            rest[4] = total[4] - sum(row[4] for row in rows)
            rest[3] = rest[4] - rest[2]
            total[2:4] = (sum((row[n] for row in rows), rest[n]) for n in (2, 3))
            headers: tuple[str, ...] = ("From rate", "From mix", "Change")
        else:
            rest = [whole - sum(row[n] for row in rows) for n, whole in enumerate(total)]
            headers = ("Change",)
        labels = [*(label for label, _ in slices), _REST, "Total"]
        amounts = [
            *(each for _, each in slices),
            self._whole.without([a for _, a in slices]),
            self._whole,
        ]
        cells: list[tuple[Cell, ...]] = []
        for label, row, own in zip(labels, [*rows, rest, total], amounts, strict=True):
            levels = (
                None if level is None else n
                for level, n in zip(self._levels(own), row, strict=False)
            )
            share = round(100 * row[-1] / total[-1], 1) + 0 if total[-1] else None
            cells.append((label, *levels, *row[2:], share))
        sides = (capitalized(analysis.before), capitalized(analysis.after))
        return Table(
            ("Part", *sides, *headers, "Share (%)"), tuple(cells if slices else cells[-1:])
        )

    def _figures(self, part: Amounts) -> list[Decimal]:
        before, after = (self._rounded(level or Decimal()) for level in self._levels(part))
        if not self._cube.is_ratio:
            return [before, after, after - before]
        rate, mix = map(self._rounded, effects(part, self._whole))
        return [before, after, rate, mix, after - before if part is self._whole else rate + mix]

    def _slices(self) -> list[tuple[str, Amounts]]:
        """The causes or, to show how even it is, the largest values of one dimension."""
        causes = self._analysis.causes or _largest(self._cube)
        return [(_label(c) + ", apart from the above" * c.overlaps, c.amounts) for c in causes]

    def _headline(self) -> str:
        analysis, (before, after, *_, change) = self._analysis, self._figures(self._whole)
        span = f"from {analysis.before} to {analysis.after}" if analysis.before != "before" else ""
        if not change:
            return f"{self._name} did not change {span}".strip() + f": it is {self._number(after)}."
        verb = "rose" if change > 0 else "fell"
        if self._expected * change < 0:
            verb = f"did not {'fall' if change > 0 else 'rise'}. It {verb}"
        share = f" ({abs(change / before):.1%})" if before > 0 and not self._cube.is_ratio else ""
        by = f"{self._name} {verb} by {self._number(abs(change))}{share} {span}".strip()
        return f"{by}, from {self._number(before)} to {self._number(after)}."

    def _account(self) -> str:
        causes, cube = self._analysis.causes, self._cube
        if not self._change:
            return ""
        if not causes:
            even = "It is spread evenly: no slice accounts for it more than its size would suggest."
            return even if cube.dimensions else "I found nothing to split it by."
        together = Amounts.of([cause.amounts for cause in causes])
        share = self._added(together) / self._change
        labels = [_label(cause) for cause in causes]
        names = " and ".join(filter(None, ["; ".join(labels[:-1]), labels[-1]]))
        amount = "all of that" if share >= Decimal("0.995") else f"{share:.0%} of that"
        amount += " and more" * (share > Decimal("1.05"))
        text = f"{names} {'accounts' if len(causes) == 1 else 'account'} for {amount}"
        text += f": {self._course(together, 'it' if len(causes) == 1 else 'they')}."
        if cube.is_ratio or share <= Decimal("1.05"):
            return text
        rest = self._added(self._whole.without([together]))
        return f"{text} {_REST} {'rose' if rest > 0 else 'fell'} by {self._number(abs(rest))}."

    def _course(self, part: Amounts, subject: str) -> str:
        before, after = self._levels(part)
        if self._cube.is_ratio:
            rate, mix = effects(part, self._whole)
            if abs(mix) > abs(rate) or before is None or after is None:
                whole, own = self._whole, "its" if subject == "it" else "their"
                weights = (
                    part.before_total / whole.before_total,
                    part.after_total / whole.after_total,
                )
                return (
                    f"mostly by mix, as {own} share of the denominator went from {weights[0]:.1%} "
                    f"to {weights[1]:.1%}"
                )
            return (
                f"mostly by rate, which went from {self._number(before)} to {self._number(after)} "
                f"there"
            )
        if not before:
            return f"{subject} went from nothing to {self._number(after or Decimal())}"
        return (
            f"{subject} went from {self._number(before)} to "
            f"{self._number(after) if after else 'nothing'}"
        )

    def _chart(self) -> Chart:
        *parts, (_, before, after, *_) = self.table.rows
        analysis = self._analysis
        steps = [row[-2] for row in parts] or [self._rounded(self._change)]
        return Chart(
            title=f"What accounts for the change in {self._name}",
            kind="waterfall",
            category_label="",
            value_label=self._name,
            categories=(
                capitalized(analysis.before),
                *([str(row[0]) for row in parts] or ["Change"]),
                capitalized(analysis.after),
            ),
            series=(
                Series(self._name, tuple(Decimal(to_text(n)) for n in (before, *steps, after))),
            ),
        )

    def _levels(self, part: Amounts) -> tuple[Decimal | None, Decimal | None]:
        return part.levels(is_ratio=self._cube.is_ratio)

    def _added(self, part: Amounts) -> Decimal:
        return contribution(part, self._whole, is_ratio=self._cube.is_ratio)

    def _rounded(self, number: Decimal) -> Decimal:
        return round(number / self._unit) * self._unit

    def _number(self, number: Decimal) -> str:
        return column_for_people("amount", [self._rounded(number)])[0]


def _largest(cube: Cube) -> list[Cause]:
    if not cube.dimensions:
        return []
    counts = [len({to_text(key[n]) for key in cube.keys}) for n in range(len(cube.dimensions))]
    place = min(range(len(counts)), key=lambda n: abs(counts[n] - _EXAMPLES))
    groups: dict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(cube.keys):
        groups[to_text(key[place])].append(row)
    parts = [
        Cause(
            {cube.dimensions[place]: cube.keys[rows[0]][place]},
            Amounts.of([cube.amounts[r] for r in rows]),
        )
        for rows in groups.values()
    ]
    parts.sort(key=lambda part: -abs(part.amounts.before_total or part.amounts.before))
    return parts[: min(_EXAMPLES, len(parts) - 1)]


def _label(cause: Cause) -> str:
    values = {
        name: "none" if v is None else shorten(to_text(v), 60) for name, v in cause.slice.items()
    }
    return ", ".join(f"{_words(name)} = {value}" for name, value in values.items())


def _words(name: str) -> str:
    return capitalized(name_in_words(name.replace(".", "_")))


def _plain(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)
