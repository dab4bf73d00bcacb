"""Which documents a channel holds, and which of them a new file may take the place of.

Only a person knows whether it does, so nothing is removed here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from core.context.run import RunContext
from core.documents.search import Fit, retrieve
from core.documents.store import passages
from core.documents.store.documents import Document, passage_id
from core.types.reply import Choices
from core.types.text import fold, listed
from core.types.words import terms

# What browsers and people add to the name of a later copy.
_VERSION_MARKS = re.compile(
    r"(?: ?\(\d{1,3}\)|[ _.-]{1,3}(?:(?:v|rev)\d{1,3}|copy|draft|final|new|revised|signed|updated))"
    r"{1,4}$",
    re.IGNORECASE,
)
_LATER = r"(?:new|newer|newest|latest|updated|revised|corrected|current|final)"
_NEW_VERSION = re.compile(
    rf"\b(?:{_LATER} (?:\w+ )?(?:version|revision|edition|copy|draft|one)s?"
    r"|replac(?:es?|ing|ement)|supersed(?:es?|ing))\b",
    re.IGNORECASE,
)
_OFFERED = 3
_OPENING_PASSAGES = 3
# A name that a command would not read back as it stands.
_NOT_AS_TYPED = re.compile(r"--|[—–\"'`“”]")


class Holdings:
    """A space's documents, looked up without going through them all."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.by_id: dict[str, Document] = {}
        self._ids_by_digest: defaultdict[str, list[str]] = defaultdict(list)
        self._ids_by_name: defaultdict[str, list[str]] = defaultdict(list)
        for document in documents:
            self.add(document)

    def add(self, document: Document) -> None:
        if document.id not in self.by_id:
            self._ids_by_name[_unversioned(document.name)].append(document.id)
        self._ids_by_digest[document.digest].append(document.id)
        self.by_id[document.id] = document

    def with_digest(self, digest: str) -> Document | None:
        once_had_it = (self.by_id[key] for key in self._ids_by_digest[digest])
        return next((document for document in once_had_it if document.digest == digest), None)

    def named_like(self, name: str) -> list[Document]:
        return [self.by_id[key] for key in self._ids_by_name[_unversioned(name)]]


def _unversioned(name: str) -> str:
    """`Lease v2 (1).pdf` and `lease.docx` are both `lease`."""
    return _VERSION_MARKS.sub("", re.sub(r"\.\w+$", "", name)).casefold()


def says_new_version(ctx: RunContext) -> bool:
    return bool(ctx.request.attachments and _NEW_VERSION.search(ctx.request.text))


def without_version_words(text: str, names: Iterable[str]) -> set[str]:
    """The terms that are left of "the new version of the lease, which replaces the old one"."""
    return terms(_NEW_VERSION.sub(" ", text)).keys() - terms(" ".join(["old previous", *names]))


def beside_other_versions(ctx: RunContext, name: str, held: Holdings) -> list[str]:
    others = [document.name for document in held.named_like(name)]
    if not others or says_new_version(ctx):
        return []
    return [
        f"{name} is kept beside {listed(others, 3)}, and answers may quote either. "
        f"If it is a newer version: {ctx.command('docs remove')} {others[0]}"
    ]


async def older_versions(
    ctx: RunContext, added: Sequence[Document], earlier: Sequence[Document]
) -> list[Document]:
    """Those that the message names; else those alike in name or text; else the latest."""
    said = fold(ctx.request.text)
    named = [d for d in earlier if re.search(rf"(?<![\w.-]){re.escape(fold(d.name))}(?!\w)", said)]
    if named or not (added and earlier):
        return named[:_OFFERED]
    held, found = Holdings(earlier), {}
    for new in added[:_OFFERED]:
        alike = held.named_like(new.name)[::-1] or await _alike_in_text(ctx, new, earlier)
        found |= {document.id: document for document in alike}
    return [*(found.values() or reversed(earlier))][:_OFFERED]


async def _alike_in_text(
    ctx: RunContext, new: Document, earlier: Sequence[Document]
) -> list[Document]:
    library = ctx.services.knowledge.documents
    ids = [passage_id(new.revision, number) for number in range(_OPENING_PASSAGES)]
    for passage in await passages.fetch(library.graph, [new], ids, None):
        found = await retrieve(library, earlier, passage.text)
        if close := [hit.document for hit in found.hits if hit.fit == Fit.CLOSE]:
            return close[:1]
    return []


def offer_to_replace(ctx: RunContext, older: Sequence[Document]) -> Choices:
    remove = ctx.command("docs --shared remove" if "shared" in ctx.options else "docs remove")
    names = [d.short_id if _NOT_AS_TYPED.search(d.name) else d.name for d in older]
    question = (
        f"Does it replace {older[0].name}? Say yes, and I remove that."
        if len(older) == 1
        else f"Which of these does it replace: {', '.join(d.name for d in older)}?"
    )
    return Choices(
        f"{question} Until then, answers may quote either.", tuple(f"{remove} {n}" for n in names)
    )


def is_offer_to_replace(choices: Sequence[str]) -> bool:
    return bool(choices) and all(re.match(r"[^.]*\bdocs (--shared )?remove ", c) for c in choices)
