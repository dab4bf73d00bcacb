"""The documents that a request may draw on."""

from core.call import Call
from core.knowledge.spaces import readable_spaces
from core.knowledge.store.documents import Document
from memory.records import QueryRecord


async def readable_documents(call: Call, *, generated: bool = False) -> list[Document]:
    """A kept report holds rows, so it counts only while the channel may still run its queries."""
    held = await call.services.knowledge.documents.documents(*readable_spaces(call))
    return [
        document
        for document in held
        if document.kind == "document" or (generated and await _may_recall(call, document))
    ]


async def _may_recall(call: Call, document: Document) -> bool:
    for record in map(QueryRecord.model_validate_json, document.queries):
        clearance = call.clearances.get(record.source)
        if not (
            clearance and clearance.room and await clearance.may_recall(record, clearance.room)
        ):
            return False
    return True
