"""The child process: a file on standard input, its reading on standard output."""

import gc
import sys

from core.documents.passages import ParsedDocument
from core.documents.readers import document, formats
from core.documents.readers.text import Unreadable
from core.types.child_process import limit_this_process
from core.types.options import KnowledgeOptions

_MEMORY_BYTES = 3 * 2**30
_GRACE_SECONDS = 5


def main(suffix: str, options: KnowledgeOptions) -> None:
    limit_this_process(options.reading_seconds + _GRACE_SECONDS, _MEMORY_BYTES)
    # Nearly everything made here is kept to the end, so frequent collections only cost time.
    gc.set_threshold(200_000)
    outcome: ParsedDocument | Unreadable
    try:
        outcome = formats.parse(suffix, sys.stdin.buffer.read(), options)
    except Unreadable as error:
        outcome = error
    sys.stdout.writelines(f"{line}\n" for line in document.to_json_lines(outcome))


if __name__ == "__main__":
    main(sys.argv[1], KnowledgeOptions.model_validate_json(sys.argv[2]))
