"""What flows along the graph's edges."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from core.agent.history import Clarification
from core.agent.pictures import ChartRequest
from core.agent.prompting import Purpose
from core.agent.steps import Step
from core.agent.tasks import Task
from core.checks.check import Finding
from core.models.chat import Message
from core.reports.missing_relations import Gaps
from core.tools.execution import Candidate, Draft
from core.tools.tool import Explanation, ToolResult
from core.types.errors import ThreadqueryError
from core.types.reply import Part, Quote
from memory.records import Turn

Remark = Literal["small_talk", "off_topic", "no_query", "no_model"]
Verdict = Literal["passed", "fixed", "sent back", "failed", "calls tools", "ask again", "has shown"]

MOST_REPAIRS = 2


@dataclass(frozen=True)
class Statement:
    """The model's own words, as the whole reply or above the tables that it showed."""

    text: str
    declines: bool = False


@dataclass(frozen=True)
class ScheduleProposal:
    """A schedule or a watch that the model proposes. Only a person's "yes" makes it."""

    command: str
    """`schedule` or `watch`."""
    when: str
    """A time or a threshold, in the command's words."""
    question: str
    """Empty for the last answer."""


@dataclass(frozen=True)
class NoteProposal:
    """A definition or a rule that the model has read in a message. Only an admin makes it hold."""

    source: str
    term: str
    """Empty for a rule."""
    text: str


Proposal = ScheduleProposal | NoteProposal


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
    purpose: Purpose | None = None
    """Why the question needs a series over time, if it does."""
    explanation: Explanation | None = None
    turns: list[Turn] = field(default_factory=list)
    remark: Remark | Clarification | Statement | Proposal | None = None
    """Set when the reply is a few words, with no query."""
    steps: list[Step] = field(default_factory=list)
    """Those that remain, with the current one first."""
    done: list[Candidate] = field(default_factory=list)
    tables: int = 0
    """How many of `done` the last step gave."""
    quotes: list[Quote] = field(default_factory=list)
    """The passages that the model found with a tool."""

    opening: list[Message] = field(default_factory=list)
    """The instructions, the schema, the earlier turns and the question."""
    exchange: list[Message] = field(default_factory=list)
    """What has followed in this step: calls and their results, and queries that were sent back."""
    looks: dict[str, ToolResult] = field(default_factory=dict)
    """The result of each call in this step, by the call's name and arguments."""
    shown: list[Candidate] = field(default_factory=list)
    """The tables that the model has put in the reply with a tool."""
    is_repeating: bool = False
    """The model's last calls were all repeats."""
    words: str = ""
    """What the model wrote about the tables in `shown`."""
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
    lead: tuple[Part, ...] = ()
    """What the reply starts with, before the analyst's own words and tables."""
    parts: tuple[Part, ...] = ()

    @property
    def assigned(self) -> Task:
        return self.tasks[0]

    @property
    def step(self) -> Step:
        return self.steps[0]

    @property
    def tried(self) -> list[Candidate]:
        """The queries that the model has run with a tool in this step, oldest first."""
        return [look.candidate for look in self.looks.values() if look.candidate]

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
    purpose: Purpose | None
    explanation: Explanation | None
    turns: list[Turn]
    remark: Remark | Clarification | Statement | Proposal
    steps: list[Step]
    done: list[Candidate]
    tables: int
    quotes: list[Quote]
    opening: list[Message]
    exchange: list[Message]
    looks: dict[str, ToolResult]
    shown: list[Candidate]
    is_repeating: bool
    words: str
    draft: Draft | None
    verdict: Verdict
    problem: ThreadqueryError | None
    hint: str
    findings: tuple[Finding, ...]
    sent_back: tuple[Finding, ...]
    repairs: int
    candidate: Candidate | None
    lead: tuple[Part, ...]
    parts: tuple[Part, ...]
