"""`files`: list and remove the uploaded tables."""

from core.context.documents import SHARED, chosen_space, readable_spaces, writable_space
from core.context.run import RunContext
from core.types.errors import BadInput
from core.types.reply import Part, Table, Text
from core.types.text import closest, counted, fold, listed, shorten


async def files(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    action, _, name = argument.partition(" ")
    match action.casefold():
        case "" | "list" if not name:
            return await _listing(ctx)
        case "remove" | "delete" if name:
            return await _remove(ctx, name.strip(" \"'`“”"))
    raise BadInput(f"Write {ctx.command('files')}, or {ctx.command('files remove')} NAME.")


async def _listing(ctx: RunContext) -> tuple[Part, ...]:
    spaces = [chosen_space(ctx)] if "shared" in ctx.options else readable_spaces(ctx)
    rows = tuple(
        [
            (
                table.name,
                file.name + " (shared)" * (space == SHARED),
                table.rows,
                len(table.columns),
                file.at.astimezone(ctx.timezone).date(),
            )
            for space in spaces
            for file in await ctx.services.files.library.uploads.of(space)
            for table in file.tables
        ]
    )
    if not rows:
        return (
            Text(
                f"There are no uploaded tables here. Attach a spreadsheet, or use "
                f"{ctx.command('ingest')}."
            ),
        )
    table = Table(("table", "file", "rows", "columns", "added"), rows)
    ctx.trace.listings.append(table)
    return (table,)


async def _remove(ctx: RunContext, name: str) -> tuple[Part, ...]:
    space, uploads = writable_space(ctx), ctx.services.files.library.uploads
    held = await uploads.of(space)
    by_name = {fold(table.name): file for file in held for table in file.tables}
    by_name |= {fold(file.name): file for file in held}
    if (file := by_name.get(fold(name))) is None:
        nearest = closest(name[:200], [each.name for each in held])
        advice = f"Did you mean {nearest[0]}?" if nearest else f"{ctx.command('files')} lists them."
        raise BadInput(f"There is no file {shorten(name, 80)} of this channel's own. {advice}")
    if fold(name) != fold(file.name) and len(file.tables) > 1:
        raise BadInput(
            f"{name} is one of {len(file.tables)} tables of {file.name}. Name the file to "
            f"remove them all."
        )
    await uploads.remove(space, file)
    await ctx.services.files.forget(file.tables)
    names = [table.name for table in file.tables]
    return (
        Text(f"Removed {file.name}, with {counted(len(names), 'table')}: {listed(names, 10)}."),
    )
