"""threadquery's side of `benchmarks.peers`: the whole application, with its default settings."""

import json
import os
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

from benchmarks.peers_timing import serve
from bot.app.settings import load_settings
from bot.app.wiring import open_app
from core.evaluation.grading import same_rows
from core.types.request import Request


class Watcher:
    shown = None

    async def progress(self, step):
        pass

    async def preview(self, reply):
        self.shown = time.perf_counter()


def link_models(home):
    """So that the embedding model is downloaded only once."""
    if "THREADQUERY_HOME" in os.environ:
        models = Path(os.environ["THREADQUERY_HOME"], "models").resolve()
    else:
        models = user_cache_path("threadquery-benchmarks", ensure_exists=True)
    home.joinpath("models").symlink_to(models)


@asynccontextmanager
async def ready_app(url, model, verified=(), config="", **variables):
    """With one source, whose values and tables have been indexed."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        link_models(home)
        entries = [{"questions": [case["question"]], "query": case["query"]} for case in verified]
        home.joinpath("context.yaml").write_text(json.dumps({"verified": entries}))
        config += f"[sources.data]\nurl = '{url}'\ncontext = 'context.yaml'\n"
        home.joinpath("threadquery.toml").write_text(config)
        variables |= {"THREADQUERY_HOME": folder, "OPENAI_BASE_URL": model}
        async with open_app(load_settings(variables, home)) as app:
            await app.services.sources["data"].grounder.prepare()
            yield app


async def answer_to(app, question, channel=None, listener=None):
    """From a new person each time, so that the rate limit is counted and never reached."""
    person = uuid4().hex
    request = Request(text=question, channel=f"http:{channel or person}", user=f"http:{person}")
    answer = await app.assistant.answer(request, listener)
    assert not answer.run.error, answer.run.error
    assert "grounding" not in [warning.kind for warning in answer.run.warnings], answer.run.warnings
    return answer


@asynccontextmanager
async def open_side(job):
    options = dict(job["options"])
    verified = [*job["warm_up"], *job["cases"]] if options.pop("verified", False) else []
    references = {case["question"]: case["rows"] for case in job["cases"]}
    async with ready_app(job["url"], job["model"], verified, **options) as app:

        async def ask(question):
            watcher = Watcher()
            answer = await answer_to(app, question, listener=watcher)
            shown = watcher.shown or time.perf_counter()
            [(_, result)] = answer.results
            assert question not in references or same_rows(result.rows, references[question])
            # For a verified question, the figure is the time beyond its query.
            return shown - result.seconds if verified else shown

        yield ask


if __name__ == "__main__":
    serve(open_side)
