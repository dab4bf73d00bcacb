"""`threadquery eval`: a progress bar, a file to resume from, and the report."""

import hashlib
import json
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any, get_args

from pydantic import ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bot.adapters.terminal import operator_request
from bot.app.settings import Settings
from bot.app.wiring import App
from core.context.run import RunContext
from core.context.sources import ConfiguredSource
from core.evaluation.comparison import compare, read_report
from core.evaluation.grading import EvalCase, Grade, Verdict, grade, read_cases
from core.reports.regression import rerun_verified
from core.types.errors import BadInput, ThreadqueryError
from core.types.text import counted, printable, shorten
from core.types.visibility import Visibility


async def evaluate(app: App, settings: Settings, options: Namespace) -> int:
    if options.file is None:
        if options.compare:
            raise BadInput("--compare needs a file of questions, as in: eval FILE --compare REPORT")
        return await _check_verified(app, options)
    cases = read_cases(options.file)
    earlier = read_report(options.compare) if options.compare else None
    sources = [_source_for(case, app, options.source) for case in cases]
    # Another model, other settings, context or questions make another evaluation.
    contexts = {each.source.name: await _context_of(each) for each in dict.fromkeys(sources)}
    setup = repr((cases, contexts, settings.endpoint, settings.model, settings.limits))
    saved = settings.home / f"eval-{hashlib.sha256(setup.encode()).hexdigest()[:16]}.jsonl"
    grades = [] if options.fresh else _resumed(saved)

    console = Console(stderr=True)
    if grades:
        console.print(f"Resuming after {counted(len(grades), 'question')}.")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True) as progress:
        bar = progress.add_task("Asking", total=len(cases), completed=len(grades))
        for case, configured in list(zip(cases, sources, strict=True))[len(grades) :]:
            try:
                await configured.grounder.prepare()
                grades.append(
                    await grade(case, app.assistant, configured.source, app.services.timezone)
                )
            except ThreadqueryError as error:
                raise type(error)(f"{error} The same command then resumes.") from error
            _save(saved, grades[-1], first=len(grades) == 1)
            progress.advance(bar)
    saved.unlink()
    changes = None if earlier is None else compare(earlier, grades)
    if options.json:
        print(json.dumps(_figures(grades) | ({"changes": changes.model_dump()} if changes else {})))
    else:
        print(_report(grades) + (f"\n\n{printable(changes.text)}" if changes else ""))
    return 1 if changes and changes.broke else 0


async def _context_of(configured: ConfiguredSource) -> object:
    layers = configured.grounder.layers
    await layers.read_taught()
    merged = await layers.merged(await configured.source.schema(Visibility()))
    return merged.context, merged.dbt.metrics


def _source_for(case: EvalCase, app: App, named: str | None) -> ConfiguredSource:
    sources = app.services.sources
    name = named or case.db or None
    if name is None and len(sources) == 1:
        [name] = sources
    if name is None or name not in sources:
        wanted = f"the source {name}, which does not exist" if name else "no source"
        raise BadInput(
            f"{case.id} asks {wanted}. Set its db, or --source, to one of: {', '.join(sources)}."
        )
    return sources[name]


def _resumed(saved: Path) -> list[Grade]:
    grades = []
    # The last line may be half written.
    with suppress(FileNotFoundError, ValidationError):
        for line in saved.read_bytes().splitlines():
            grades.append(Grade.model_validate_json(line))
    if grades:
        saved.write_text("".join(f"{kept.model_dump_json()}\n" for kept in grades), "utf-8")
    return grades


def _save(saved: Path, graded: Grade, *, first: bool) -> None:
    with saved.open("w" if first else "a", encoding="utf-8") as lines:
        print(graded.model_dump_json(), file=lines)


def _figures(grades: list[Grade]) -> dict[str, Any]:
    verdicts = Counter(graded.verdict for graded in grades)
    return {
        "questions": len(grades),
        **{verdict.replace(" ", "_"): verdicts[verdict] for verdict in get_args(Verdict)},
        "model_calls": sum(graded.model_calls for graded in grades),
        "tokens": sum(graded.tokens for graded in grades),
        "median_characters_sent": median(graded.characters_sent for graded in grades),
        "grades": [graded.model_dump() for graded in grades],
    }


def _report(grades: list[Grade]) -> str:
    misses = [
        f"{graded.id}, {graded.verdict}: {graded.question}"
        + "".join(f"\n    {shorten(text, 400)}" for text in (graded.query, graded.note) if text)
        for graded in grades
        if graded.verdict != "right"
    ]
    verdicts = Counter(graded.verdict for graded in grades)
    shares = [
        f"{verdict:<22}{verdicts[verdict]:>5}{verdicts[verdict] / len(grades):>7.0%}"
        for verdict in get_args(Verdict)
    ]
    cost = (
        "{questions:,} questions, {model_calls:,} model calls, {tokens:,} tokens; "
        "a median of {median_characters_sent:,.0f} characters sent for each"
    ).format(**_figures(grades))
    return printable("\n".join([*misses, *([""] if misses else []), *shares, "", cost]))


async def _check_verified(app: App, options: Namespace) -> int:
    ctx = RunContext(operator_request("", source=options.source), app.services)
    reruns = await rerun_verified(ctx)
    if ctx.trace.warnings:
        raise ThreadqueryError(ctx.trace.warnings[0].message)
    broken = [rerun for rerun in reruns if rerun.problem]
    if options.json:
        print(json.dumps({"verified": len(reruns), "broken": [asdict(each) for each in broken]}))
    else:
        for rerun in broken:
            print(printable(f"{rerun.source}: {rerun.question}\n    {rerun.problem}"))
        print(f"{len(broken)} of {counted(len(reruns), 'verified question')} broken.")
    return 1 if broken else 0
