"""Search among 20,000 passages, and `validate` and `gaps` on 10,000 and 100,000 facts.

Run as `python -m benchmarks.knowledge_scale ../shared [search] [facts]`. Times are whole commands.
Embedding so many passages would take a quarter of an hour, so each is six of SQuAD's sentences
with the mean of their real vectors. Questions are embedded by the real model.
"""

import asyncio
import random
import re
import resource
import statistics
import sys
import time
from pathlib import Path

from benchmarks.knowledge_app import ENGINES, knowledge_app
from benchmarks.retrieval import read
from benchmarks.validation import children_megabytes
from core.context.documents import space_of
from core.documents.library import NewDocument
from core.documents.passages import Passage
from core.models.embeddings import unit_rows

_DOCUMENTS, _PASSAGES = 100, 200
_QUESTIONS = 100
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


async def timed(work):
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


def spread(seconds):
    slow = statistics.quantiles(seconds, n=20)[-1]
    return (
        f"median {statistics.median(seconds) * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms"
    )


async def search(variables, folder):
    chance = random.Random(0)
    paragraphs = [each["text"] for each in read(folder / "paragraphs.jsonl")]
    sentences = sorted({s for text in paragraphs for s in re.split(r"(?<=\.) ", text)}, key=len)
    questions = [each["question"] for each in chance.sample(read(folder / "questions.jsonl"), 120)]
    async with knowledge_app(**variables) as ask:
        embedder = ask.library.embedder
        await ask.library.prepare()
        await embedder.for_writing()
        embed, vectors, made = embedder.embed, await embedder.embed(sentences), {}

        async def mixed(texts):
            return unit_rows([made[text] for text in texts])

        embedder.embed = mixed
        for number in range(_DOCUMENTS):
            picks = [chance.sample(range(len(sentences)), 6) for _ in range(_PASSAGES)]
            made = {
                " ".join(sentences[i] for i in pick).strip(): vectors[pick].mean(0)
                for pick in picks
            }
            passages = [Passage(text, f"page {page}") for page, text in enumerate(made, start=1)]
            draft = NewDocument(
                space=space_of("terminal:bench"),
                name=f"{number}.pdf",
                digest=str(number),
                by="",
                passages=passages,
            )
            await ask.library.add(draft, lambda _: asyncio.sleep(0))
        embedder.embed = embed
        # So that the demo's records are not searched too.
        ask.app.services.sources.clear()
        seconds = [await timed(ask(f"/search {question}")) for question in questions]
        print(f"  search, {_DOCUMENTS * _PASSAGES:,} passages: {spread(seconds[-_QUESTIONS:])}")
        print(f"  the first search took {seconds[0]:.1f} s")

        ingesting = asyncio.create_task(ask("/ingest", {"new.txt": "\n\n".join(paragraphs)}))
        during = []
        while not ingesting.done():
            during.append(await timed(ask(f"/search {chance.choice(questions)}")))
            await asyncio.sleep(0.3)
        await ingesting
        print(f"  search during an ingest of {len(paragraphs)} paragraphs: {spread(during)}")


def triples(count):
    """People in teams, with the tools of their team, and places within places."""
    chance = random.Random(count)

    def names(share):
        return [
            " ".join("".join(chance.choices(_SYLLABLES, k=3)).title() for _ in range(2))
            for _ in range(int(count * share))
        ]

    teams, tools, towns, regions = names(0.02), names(0.03), names(0.02), names(0.002)
    kit = {team: chance.sample(tools, 3) for team in teams}
    region_of = {town: chance.choice(regions) for town in towns}
    rows = [(town, "located in", region) for town, region in region_of.items()]
    for person in names(0.3):
        team, town = chance.choice(teams), chance.choice(towns)
        facts = [("located in", town), ("located in", region_of[town]), ("member of", team)]
        facts += [("uses", tool) for tool in kit[team]]
        rows += [(person, *fact) for fact in facts if chance.random() < 0.9]
    return "subject,relation,object\n" + "\n".join(map(",".join, rows[:count]))


async def facts(variables):
    async with knowledge_app(EMBEDDING_MODEL="none", **variables) as ask:
        for count in (10_000, 100_000):
            channel = f"terminal:{count}"
            ingest = await timed(ask("/ingest", {"facts.csv": triples(count)}, channel))
            validate = await timed(ask("/validate documents", None, channel))
            gaps = await timed(ask("/gaps documents", None, channel))
            own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"  {count:,} facts: ingest {ingest:.1f} s, validate {validate:.1f} s, gaps "
                f"{gaps:.1f} s; peak {own:.0f} MB, and {children_megabytes():.0f} MB in children"
            )


def main():
    folder, parts = Path(sys.argv[1]) / "data/squad", sys.argv[2:] or ["facts", "search"]
    for part in parts:
        for engine, variables in ENGINES.items():
            print(engine, flush=True)
            asyncio.run(search(variables, folder) if part == "search" else facts(variables))


if __name__ == "__main__":
    main()
