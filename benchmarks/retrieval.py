"""How often a search cites the right paragraph of SQuAD, with the local embedding model.

Run as `python -m benchmarks.retrieval ../shared`. Each article is ingested as a text file. The
weights were chosen on every second article by title, so the others are also reported apart.
"""

import asyncio
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.knowledge_app import ENGINES, knowledge_app
from core.context.documents import space_of
from core.documents.search import Fit, retrieve


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def cites(hit, name, line):
    """Two short paragraphs can be one passage, and a long one several."""
    lines = [int(number) for number in re.findall(r"\d+", hit.passage.place)]
    return hit.document.name == name and lines[0] <= line <= lines[-1]


def shares(ranks):
    return ", ".join(
        f"{name} {sum(rank < depth for rank in ranks) / len(ranks):.1%}"
        for name, depth in (("first", 1), ("top five", 5))
    )


async def measure(engine, variables, paragraphs, questions):
    articles = defaultdict(list)
    for paragraph in paragraphs:
        articles[paragraph["title"]].append(paragraph)
    files = {
        f"{title}.txt": "\n\n".join(" ".join(each["text"].split()) for each in own)
        for title, own in articles.items()
    }
    # A paragraph is one line, and a passage is cited by its line.
    places = {
        each["id"]: (f"{title}.txt", 2 * number + 1)
        for title, own in articles.items()
        for number, each in enumerate(own)
    }
    untuned = {f"{title}.txt" for title in sorted(articles)[1::2]}
    async with knowledge_app(**variables) as ask:
        await ask("/ingest", files)
        documents = await ask.library.documents(space_of("terminal:bench"))
        ranked, shown, held_out, elsewhere = [], [], [], []
        for number, question in enumerate(questions):
            found = await retrieve(ask.library, documents, question["question"])
            assert not found.warnings, found.warnings
            right = places[question["paragraph_id"]]
            for ranks, hits in ((ranked, found.hits), (shown, found.relevant)):
                ranks.append(next((n for n, hit in enumerate(hits) if cites(hit, *right)), 99))
            if right[0] in untuned:
                held_out.append(ranked[-1])
            if number % 10 == 0:
                others = [document for document in documents if document.name != right[0]]
                hits = (await retrieve(ask.library, others, question["question"])).relevant
                elsewhere.append(any(hit.fit == Fit.CLOSE for hit in hits))
    print(f"{engine}, {sum(d.passages for d in documents)} passages, {len(ranked)} questions")
    print(f"  ranked:                    {shares(ranked)}")
    print(f"  ranked, untuned articles:  {shares(held_out)}")
    print(f"  shown, as relevant:        {shares(shown)}")
    print(f"  close, with the right article removed: {sum(elsewhere)} of {len(elsewhere)}")


def main():
    folder = Path(sys.argv[1]) / "data/squad"
    data = read(folder / "paragraphs.jsonl"), read(folder / "questions.jsonl")
    for engine, variables in ENGINES.items():
        asyncio.run(measure(engine, variables, *data))


if __name__ == "__main__":
    main()
