"""An answer as `--json` prints it."""

from collections.abc import Sequence
from pathlib import Path

from bot.render.markdown import to_markdown
from core.assistant import Answer
from core.cells import to_json


def summary(answer: Answer, files: Sequence[Path] = ()) -> dict[str, object]:
    run = answer.run
    return {
        "run_id": run.id,
        "intent": run.intent,
        "output": to_markdown(answer.reply),
        "plan": [step.model_dump() for step in run.plan],
        "quality": run.quality,
        "duration_ms": run.milliseconds,
        "error": run.error,
        "results": [
            {
                "source": query.source,
                "query": query.text,
                "columns": list(result.columns),
                "rows": [[to_json(cell) for cell in row] for row in result.rows],
                "truncated": result.truncated,
            }
            for query, result in answer.results
        ],
        "warnings": [caution.model_dump() for caution in run.warnings],
        "model_calls": run.model_calls,
        "verified": run.verified,
        "files": [str(path) for path in files],
    }
