"""What Word and PowerPoint files share: a ZIP package of XML parts."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from core.documents.readers.text import Unreadable, corrupt, encrypted

_OLE = b"\xd0\xcf\x11\xe0"
_UNPACKED_RATIO = 8
# Strict files have the same elements in other namespaces, which the libraries do not know.
_STRICT = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"


@contextmanager
def office_package(data: bytes, kind: str, file_bytes: int) -> Iterator[io.BytesIO]:
    """Any failure while it is read becomes Unreadable. `kind` is such as `a Word document`."""
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted()
        raise Unreadable(
            " is encrypted, or is in an old format under a new name. "
            "Save it again in today's format, with no password."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            _check_unpacked_size(package, file_bytes)
            is_strict = _STRICT.search(package.read("_rels/.rels"))
            yield _transitional(package) if is_strict else io.BytesIO(data)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # A damaged package fails in zipfile, zlib, lxml or its reader.
        raise corrupt(kind) from error


def _check_unpacked_size(package: zipfile.ZipFile, file_bytes: int) -> None:
    size = sum(member.file_size for member in package.infolist())
    if size > (limit := _UNPACKED_RATIO * file_bytes):
        raise Unreadable(
            f" is too large: it unpacks to {size:,} bytes, and the limit is {limit:,}. "
            "Split it, or raise knowledge.file_bytes."
        )


def _transitional(package: zipfile.ZipFile) -> io.BytesIO:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in package.namelist():
            part, is_xml = package.read(name), name.endswith((".xml", ".rels"))
            copy.writestr(name, _STRICT.sub(_TRANSITIONAL, part) if is_xml else part)
    return file
