"""An answer as `--json` prints it, and as the HTTP API returns it."""

from collections.abc import Sequence
from pathlib import Path

from bot.render.markdown import to_markdown
from core.assistant import Answer
from core.cells import to_json
from memory.records import Run


def summary(answer: Answer, files: Sequence[Path] = ()) -> dict[str, object]:
    results: list[dict[str, object]] = [
        {
            "source": query.source,
            "query": query.text,
            "columns": list(result.columns),
            "rows": [[to_json(cell) for cell in row] for row in result.rows],
            "truncated": result.truncated,
        }
        for query, result in answer.results
    ]
    return _shaped(answer.run, to_markdown(answer.reply), results, files)


def kept_summary(run: Run, output: str) -> dict[str, object]:
    """From the record, which keeps only the first rows."""
    results: list[dict[str, object]] = [
        {
            "source": record.source,
            "query": record.text,
            "columns": list(record.columns),
            "rows": [list(row) for row in record.rows],
            "truncated": record.truncated or len(record.rows) < record.row_count,
        }
        for record in run.queries
        if record.used and record.row_count is not None
    ]
    return _shaped(run, output, results, ())


def _shaped(
    run: Run, output: str, results: list[dict[str, object]], files: Sequence[Path]
) -> dict[str, object]:
    return {
        "run_id": run.id,
        "intent": run.intent,
        "output": output,
        "plan": [step.model_dump() for step in run.plan],
        "quality": run.quality,
        "duration_ms": run.milliseconds,
        "error": run.error,
        "results": results,
        "warnings": [caution.model_dump() for caution in run.warnings],
        "model_calls": run.model_calls,
        "verified": run.verified,
        "files": [str(path) for path in files],
    }
