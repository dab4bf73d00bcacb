"""Turns a file's bytes into passages. Each format's library is imported only when it is read."""

from core.knowledge.reading.document import check_size, read_document
from core.knowledge.reading.formats import SUFFIXES
from core.knowledge.reading.plain import split_text

__all__ = ["SUFFIXES", "check_size", "read_document", "split_text"]
