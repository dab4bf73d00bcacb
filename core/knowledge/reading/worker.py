"""The child process: a file on standard input, its reading on standard output."""

import faulthandler
import gc
import sys
from contextlib import suppress

from core.knowledge.options import KnowledgeOptions
from core.knowledge.passages import Reading
from core.knowledge.reading import formats, wire
from core.knowledge.reading.refusals import Unreadable

_MEMORY_BYTES = 3 * 2**30
_GRACE_SECONDS = 5


def main(suffix: str, options: KnowledgeOptions) -> None:
    # The parent's deadline comes first. This one is for when the parent has been killed.
    faulthandler.dump_traceback_later(options.reading_seconds + _GRACE_SECONDS, exit=True)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The operator's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    # Nearly everything made here is kept to the end, so frequent collections only cost time.
    gc.set_threshold(200_000)
    outcome: Reading | Unreadable
    try:
        outcome = formats.parse(suffix, sys.stdin.buffer.read(), options)
    except Unreadable as error:
        outcome = error
    sys.stdout.writelines(f"{line}\n" for line in wire.dump(outcome))


if __name__ == "__main__":
    main(sys.argv[1], KnowledgeOptions.model_validate_json(sys.argv[2]))
