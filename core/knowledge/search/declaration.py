"""An entry under `search` in a context file: which records of a source can be searched."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

VECTOR_PROCEDURE = "db.index.vector.queryNodes"


class RecordSearch(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    query: str = ""
    """A read whose first column identifies a record, and whose text is indexed."""
    vector_index: str = ""
    """Or the name of a vector index that a graph already has."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if bool(self.query) == bool(self.vector_index):
            raise ValueError("give either a query or a vector_index")
        return self
