"""The child process: a task on standard input, and what it came to on standard output."""

import gc
import sys
from contextlib import closing

from core.documents.readers.text import Unreadable
from core.tables.database import connect, plain_csv, quoted
from core.tables.tasks import BuildTask, LoadedFile, Task
from core.types.child_process import limit_this_process
from core.types.errors import BadInput

# Of address space, most of which DuckDB's threads only reserve.
_MEMORY_BYTES = 5 * 2**30
_GRACE_SECONDS = 5


def build(task: BuildTask) -> LoadedFile:
    with closing(connect(str(task.path), task.path.parent)) as database:
        for table, path in task.tables:
            name = quoted(table.name)
            if path.suffix == ".parquet":
                database.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(path)])
            else:
                types = {f"c{n}": column.type for n, column in enumerate(table.columns)}
                items = (
                    f"{c} AS {quoted(own.name)}"
                    for c, own in zip(types, table.columns, strict=True)
                )
                select = f"SELECT {', '.join(items)} FROM {plain_csv({'lead': 'INTEGER'} | types)}"
                database.execute(f"CREATE TABLE {name} AS {select}", [str(path)])
            comments = {f"COLUMN {name}.{quoted(c.name)}": c.comment for c in table.columns}
            for target, text in {
                f"TABLE {name}": f"{table.title} {table.doubt}".strip(),
                **comments,
            }.items():
                if text := text.replace("'", "''"):
                    database.execute(f"COMMENT ON {target} IS '{text}'")
    return LoadedFile()


def main() -> None:
    task = Task.model_validate_json(sys.stdin.buffer.read())
    limit_this_process(task.seconds + _GRACE_SECONDS, _MEMORY_BYTES)
    gc.disable()
    try:
        if isinstance(task.work, BuildTask):
            outcome = build(task.work)
        else:
            # Here, since a build has no use for the readers.
            from core.tables.loading import load

            outcome = load(task.work)
    except (Unreadable, BadInput) as error:
        outcome = LoadedFile(refusal=str(error))
    sys.stdout.buffer.write(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
