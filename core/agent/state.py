"""What flows along the graph's edges."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from langgraph.runtime import Runtime

from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.models.chat import Message
from core.reply import Part, Query
from memory.records import Turn

Context = Runtime[Call]
Remark = Literal["small_talk", "off_topic", "no_query", "no_model"]


@dataclass(frozen=True)
class Draft:
    query: Query
    author: Literal["model", "person", "verified"]


@dataclass
class State:
    question: str
    own_query: str | None = None
    turns: list[Turn] = field(default_factory=list)
    remark: Remark | None = None
    """Set when the reply is a few words of ours, with no query."""
    clearance: Clearance | None = None
    messages: list[Message] = field(default_factory=list)
    draft: Draft | None = None
    problem: ThreadqueryError | None = None
    hint: str = ""
    """What the model may be told of the problem."""
    repairs: int = 0
    parts: tuple[Part, ...] = ()

    @property
    def chosen(self) -> Clearance:
        assert self.clearance is not None, "the orchestrator chooses a source before the analyst"
        return self.clearance

    @property
    def drafted(self) -> Draft:
        assert self.draft is not None, "only a draft goes on to the guard"
        return self.draft


class Update(TypedDict, total=False):
    turns: list[Turn]
    remark: Remark
    clearance: Clearance
    messages: list[Message]
    draft: Draft
    problem: ThreadqueryError | None
    hint: str
    repairs: int
    parts: tuple[Part, ...]
