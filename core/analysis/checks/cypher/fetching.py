"""The mend for a property of a neighbour that the query leaves out, as a book's `authorName`."""

from core.analysis.checks.cypher.graph import Graph, drawn
from core.analysis.checks.cypher.outline import Read
from core.analysis.checks.cypher.spelling import variants
from core.analysis.checks.cypher.text import Edit, insert
from core.analysis.checks.inspection import Mend
from core.sources.cypher.quoting import quote


async def fetched(graph: Graph, reads: list[Read]) -> Mend | None:
    """Only where each node has exactly one such neighbour, so that the rows stay as they are."""
    outline, entity = graph.outline, reads[0].entity
    label, homes = graph.name_of(entity), _homes(graph, reads[0].key)
    if entity.kind != "label" or label is None or entity.clause is None or len(homes) != 1:
        return None
    [(home, key)] = homes
    routes = graph.routes(label, home)
    if [len(route) for route in routes] != [1]:
        return None
    if any(home in graph.candidates(other) for other in outline.entities):
        return None
    if not all(outline.lasts_until(entity, read.tokens) for read in reads):
        return None
    entries = [one for one in outline.comparisons if one.read in reads and one.read.inline]
    if len(entries) > 1 or any(one.read.tokens.start not in entity.tokens for one in entries):
        return None
    arrow, variable = drawn(routes[0]), outline.text.fresh_name(f"its{home}")
    if not await graph.lacks(f"(n:{quote(label)})", f"COUNT {{ (n){arrow}(:{quote(home)}) }} <> 1"):
        return None
    name, edits = outline.naming(entity)
    edits += [Edit(read.tokens, f"{variable}.{quote(key)}") for read in reads if not read.inline]
    edits += map(outline.removal, entries)
    rest = "".join(f" {{{quote(key)}: {outline.written(one.value)}}}" for one in entries)
    hop = f", ({name}){arrow}({variable}:{quote(home)}{rest})"
    edits.append(insert(outline.span(entity.clause.paths[-1]).stop, hop))
    return outline.text.mend(f"Read {key} from the {home} of each {label}.", *edits)


def _homes(graph: Graph, written: str) -> list[tuple[str, str]]:
    """The properties that it names along with their label: `author` and `authorName` do."""
    homes = []
    for label in graph.names("label"):
        for key in graph.types("label", label):
            spellings = [f"{label}_{key}"]
            if variants(key, ["name", f"{label}_name"]):
                spellings += [label, f"{label}_name"]
            if variants(written, spellings):
                homes.append((label, key))
    return homes
