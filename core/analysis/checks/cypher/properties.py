"""Properties that nothing of a label or type has, and where they are instead."""

from core.analysis.checks.cypher.fetching import fetched
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Entity, Read, Scope, name_in
from core.analysis.checks.cypher.spelling import is_name, nearest, variants
from core.analysis.checks.cypher.text import Edit, at, string
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding, Mend
from core.analysis.words import stems
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote

# A lone `date` is not `birthDate` merely because there is no other.
_VAGUE = frozenset(stems("name title date time year id type code number count total value status"))


async def unknown_properties(graph: Graph) -> list[Finding]:
    missing: dict[tuple[Entity, str], list[Read]] = {}
    for read in graph.outline.reads:
        if graph.is_known(read.entity) and read.key not in graph.keys(read.entity):
            missing.setdefault((read.entity, read.key), []).append(read)
    findings = []
    for (entity, key), reads in missing.items():
        pattern = graph.pattern(entity)
        if pattern is None or not await graph.lacks(pattern, f"n.{quote(key)} IS NOT NULL"):
            continue
        owner = " or ".join(sorted(graph.candidates(entity)))
        message = f"{owner} has no property {key}. {_instead(graph, entity, key)}"
        mend = await _mended(graph, reads) if all(read.tokens for read in reads) else None
        findings.append(Finding("unknown-name", message.strip(), mend))
    return findings


async def undefined_variables(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    if any(isinstance(part, syntax.ProcedureCall) for part in parts(outline.tree)):
        return []
    defined = {entity.variable for entity in outline.entities}
    for name in dict.fromkeys(outline.written(stray.subject) for stray, _ in outline.strays):
        if not name.isidentifier():
            continue
        strays = [pair for pair in outline.strays if outline.written(pair[0].subject) == name]
        keys = {stray.key for stray, _ in strays}
        owners = [entity for entity in outline.entities if keys <= graph.keys(entity)]
        message, mend = (
            f"The variable {name} is not defined where {name}.{min(keys)} is read.",
            None,
        )
        if name in defined:
            message += " A WITH passes on only what it lists, and EXISTS nothing."
        elif len(owners) == 1 and _may_be_called(graph, owners[0], name):
            places = [(outline.span(stray.subject), scope) for stray, scope in strays]
            mend = _moved(graph, owners[0], min(keys), places)
        findings.append(Finding("unknown-name", message, mend))
    return findings


def _may_be_called(graph: Graph, entity: Entity, name: str) -> bool:
    return entity.variable is None or bool(variants(name, graph.candidates(entity)))


def _instead(graph: Graph, entity: Entity, key: str) -> str:
    homes = [
        f"(:{table.name})" if table.kind == "label" else f"[:{table.name}]"
        for table in graph.inspection.schema.tables
        if any(column.name == key for column in table.columns)
    ]
    if 0 < len(homes) <= 2:
        return f"It is a property of {' and '.join(homes)}."
    return nearest(key, graph.keys(entity))


async def _mended(graph: Graph, reads: list[Read]) -> Mend | None:
    entity, key = reads[0].entity, reads[0].key
    if found := _respelt(graph, entity, key):
        return _renamed(graph, reads, found)
    owners = [
        other
        for other in _beside(graph, entity)
        if other is not entity and key in graph.keys(other)
    ]
    if len(owners) == 1 and not any(read.inline for read in reads):
        return _moved(graph, owners[0], key, [(read.tokens[:-2], read.scope) for read in reads])
    if any(key in graph.keys(other) for other in graph.outline.entities):
        return None
    if found := await _storing(graph, reads) or _completed(graph, entity, key):
        return _renamed(graph, reads, found)
    return await fetched(graph, reads)


def _respelt(graph: Graph, entity: Entity, key: str) -> list[str]:
    """Also with the label in front, or without it: `name` for `cityName`, and the reverse."""
    real, label = graph.keys(entity), graph.name_of(entity) or ""
    prefixed = [name for name in real if variants(key, [f"{label}_{name}"])]
    return variants(key, real) or variants(f"{label}_{key}", real) or prefixed


def _completed(graph: Graph, entity: Entity, key: str) -> list[str]:
    """The properties that end in it, as `listPrice` does in `price`."""
    wanted = stems(key)
    if not wanted or _VAGUE.issuperset(wanted) or variants(key, graph.names("label")):
        return []
    return [name for name in graph.keys(entity) if stems(name)[-len(wanted) :] == wanted]


async def _storing(graph: Graph, reads: list[Read]) -> list[str]:
    """The properties with the same last word that hold the text which it is compared with."""
    entity, key = reads[0].entity, reads[0].key
    texts = [
        one.value.value
        for one in graph.outline.comparisons
        if (one.read.entity, one.read.key) == (entity, key)
        and one.operator in ("=", "IN")
        and isinstance(one.value, syntax.Constant)
        and one.value.kind == "string"
    ]
    if not texts:
        return []
    stored = graph.inspection.values.spelled_like(texts[0])
    indexed = {one.column for one in stored if one.table in graph.candidates(entity)}
    found = []
    for name in sorted(graph.keys(entity)):
        if stems(name)[-1:] == stems(key)[-1:]:
            test = f"n.{quote(name)} = {string(texts[0])}"
            if name in indexed or await graph.has(graph.pattern(entity) or "", test):
                found.append(name)
    # A key that is also returned must keep its meaning; one that only filters may become any.
    return found or (sorted(indexed) if len(texts) == len(reads) == 1 and is_name(key) else [])


def _renamed(graph: Graph, reads: list[Read], names: list[str]) -> Mend | None:
    if len(names) != 1:
        return None
    change = f"Changed the property {reads[0].key} to {names[0]}, as the graph names it."
    edits = (Edit(at(read.tokens[-1]), quote(names[0])) for read in reads)
    return graph.outline.text.mend(change, *edits)


def _beside(graph: Graph, entity: Entity) -> set[Entity]:
    hops = [
        (hop.left, hop.relationship, hop.right)
        for hop in graph.outline.hops
        if not hop.pattern.repeated
    ]
    return {member for members in hops if entity in members for member in members}


def _moved(graph: Graph, owner: Entity, key: str, places: list[tuple[range, Scope]]) -> Mend | None:
    """Read from another entity, if that is at hand in each place."""
    outline = graph.outline
    name, edits = outline.naming(owner)
    for tokens, scope in places:
        held = name_in(scope, owner)
        if held is None and not (owner.variable is None and outline.lasts_until(owner, tokens)):
            return None
        edits.append(Edit(tokens, held or name))
    home = " or ".join(sorted(graph.candidates(owner)))
    return outline.text.mend(f"Read {key} from {home}, which is what has it.", *edits)
