"""What flows along the graph's edges."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from core.agent.history import Clarification
from core.agent.pictures import ChartRequest
from core.agent.prompting import Step
from core.agent.tasks import Task
from core.checks.check import Finding
from core.context.sources import SourceAccess
from core.context.trace import Attempt
from core.models.chat import Message
from core.reports.missing_relations import Gaps
from core.sources.result import Result
from core.types.errors import ThreadqueryError
from core.types.reply import Part, Query, Quote
from memory.records import Turn

Remark = Literal["small_talk", "off_topic", "no_query", "no_model"]
Verdict = Literal["passed", "fixed", "sent back", "failed"]

MOST_REPAIRS = 2


@dataclass(frozen=True)
class Draft:
    """A query that is about to be checked and run."""

    query: Query
    author: Literal["model", "person", "verified"]
    written: str
    """As its author wrote it, before any fix and with no earlier step's values."""
    changes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A query that ran, with what the checks still hold against it."""

    access: SourceAccess
    draft: Draft
    attempt: Attempt
    result: Result
    findings: tuple[Finding, ...]


@dataclass
class State:
    """What the graph's nodes know of the question in hand."""

    question: str
    own_query: str | None = None
    tasks: list[Task] = field(default_factory=list)
    """For specialists other than the analyst, the one in hand first."""
    gaps: list[Gaps] = field(default_factory=list)
    background: tuple[Quote, ...] | None = None
    """What the documents say about the question. None until they have been searched."""
    picture: ChartRequest | None = None
    turns: list[Turn] = field(default_factory=list)
    remark: Remark | Clarification | None = None
    """Set when the reply is a few words, with no query."""
    steps: list[Step] = field(default_factory=list)
    """Those that remain, with the current one first."""
    done: list[Candidate] = field(default_factory=list)

    messages: list[Message] = field(default_factory=list)
    draft: Draft | None = None
    verdict: Verdict = "passed"
    problem: ThreadqueryError | None = None
    hint: str = ""
    """What the model may be told of a problem or of the findings."""
    findings: tuple[Finding, ...] = ()
    sent_back: tuple[Finding, ...] = ()
    repairs: int = 0
    candidate: Candidate | None = None
    """The last query that ran: the answer, if no better one comes."""
    parts: tuple[Part, ...] = ()

    @property
    def assigned(self) -> Task:
        return self.tasks[0]

    @property
    def step(self) -> Step:
        return self.steps[0]

    @property
    def drafted(self) -> Draft:
        assert self.draft is not None, "only a draft goes on to the guard"
        return self.draft

    @property
    def may_send_back(self) -> bool:
        return self.drafted.author == "model" and self.repairs < MOST_REPAIRS


class Update(TypedDict, total=False):
    """The fields of `State` that a node changes."""

    question: str
    tasks: list[Task]
    gaps: list[Gaps]
    background: tuple[Quote, ...]
    picture: ChartRequest | None
    turns: list[Turn]
    remark: Remark | Clarification
    steps: list[Step]
    done: list[Candidate]
    messages: list[Message]
    draft: Draft | None
    verdict: Verdict
    problem: ThreadqueryError | None
    hint: str
    findings: tuple[Finding, ...]
    sent_back: tuple[Finding, ...]
    repairs: int
    candidate: Candidate | None
    parts: tuple[Part, ...]


def draft_for(access: SourceAccess, text: str, author: Literal["model", "person"]) -> Draft:
    return Draft(Query(text, access.language, access.name), author, written=text)
