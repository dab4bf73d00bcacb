"""What a document is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Triple:
    """A fact, in the spelling of its passage."""

    subject: str
    relation: str
    object: str
    subject_type: str = ""
    object_type: str = ""


@dataclass(frozen=True)
class Passage:
    """A stretch of a document that is found, and cited, as a whole."""

    text: str
    place: str = ""
    """Where a reader would look for it: `page 3`, `Terms > Payment` or `rows 2 to 21`."""
    heading: str = ""
    """The titles above it, which are searched with it."""
    triples: tuple[Triple, ...] = ()

    @property
    def with_heading(self) -> str:
        return f"{self.heading}\n{self.text}".strip()


@dataclass(frozen=True)
class Reading:
    passages: tuple[Passage, ...]
    omissions: tuple[str, ...] = ()
    """Sentences on what could not be read, such as a scanned page among typed ones."""
