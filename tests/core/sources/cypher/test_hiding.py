"""Every hidden value in this graph holds the text `unseen`."""

import asyncio

import pytest

from core.sources.source import SourcePolicy
from core.types.errors import AccessDenied, QueryError, SettingsError
from core.types.visibility import Grant, Visibility

ALL = Visibility()
NO_NOTES = Visibility.hiding("Patient.note", "TREATS.fee")
NO_CASES = Visibility.hiding("Court Case")
NO_TREATMENTS = Visibility.hiding("TREATS")
NAMES_ONLY = Visibility.of(Grant(only=frozenset({"Patient.name", "Ward", "STAYS_IN"})))

CLINIC = """
CREATE (pat:Patient {name: 'Pat', note: 'unseen'}),
       (pat)-[:STAYS_IN {bed: 4}]->(:Ward {name: 'East', note: 'airy'}),
       (:Doctor {name: 'Dee', note: 'busy'})-[:TREATS {fee: 'unseen', since: 2020}]->(pat),
       (:Volunteer:Patient {name: 'Val', note: 'unseen'}),
       (:`Court Case` {name: 'Pat v. Clinic'})-[:CONCERNS]->(pat),
       (:Login {name: 'first'}),
       (:Setting {key: 'smtp_password', value: 'unseen'}), (:Setting {key: 'theme', value: 'dark'}),
       (:ApiToken {name: 'ci', hash: 'unseen'}), (:Hook {config: '{"a": 1, "secret": "unseen"}'})
"""


@pytest.fixture(scope="module")
def clinic_address(scratch):
    # The secret lies beyond what the schema samples.
    crowd = "UNWIND range(1, 1100) AS i CREATE (:Login {name: toString(i)})"
    secret = "CREATE (:Login {name: 'last', apiKey: 'unseen'})"
    asyncio.run(scratch.write(CLINIC, crowd, secret))
    return scratch.reader


@pytest.fixture
def clinic(open_source, clinic_address):
    return open_source(clinic_address)


async def undenied(source, visibility, queries):
    """Those that get past the access rules."""
    passed = []
    for query in queries:
        try:
            await source.query(query, visibility, {"key": "note"})
        except AccessDenied as error:
            assert "unseen" not in str(error)  # noqa: PT017
        else:
            passed.append(query)
    return passed


async def test_a_hidden_property_cannot_be_read_or_probed(clinic):
    uses = [
        "RETURN p.note",
        "RETURN p.NOTE",
        "RETURN (p).`note`",
        "RETURN p.n\\u006Fte",
        "RETURN p['note']",
        "RETURN p['\\U0000006Eote']",
        "RETURN p['no' + 'te']",
        "RETURN p[$key]",
        "RETURN p{.note}",
        "RETURN p{.*}",
        "RETURN keys(p)",
        "RETURN '' + p",
        "RETURN toString(p)",
        "RETURN point(p)",
        "RETURN apoc.convert.toJson([{a: p}])",
        "RETURN p.name ORDER BY p.note",
        "RETURN p AS q ORDER BY q.note",
        "RETURN 1 / size(p.note)",
        "WHERE p.note IS NULL RETURN 1",
        "MATCH (p {note: 'guess'}) RETURN 1",
        "MATCH (w:Ward {name: p.note}) RETURN 1",
        "MATCH (w:Ward WHERE q.note = ''), (q:Patient) RETURN 1",
        "MATCH (w:$(p.note)) RETURN 1",
        "WITH p.name AS name WHERE p.note > 'm' RETURN name",
        "WITH collect(p) AS all UNWIND all AS q RETURN q.note",
        "WITH {a: [{b: p}]} AS m RETURN m.a[0].b.note",
        "WITH {} AS m, p RETURN m{p} ORDER BY m.p.note",
        "WITH p AS not RETURN not['note']",
        "WITH p AS `null` RETURN 1",
        "RETURN [p] ORDER BY `[p]`[0].note",
        "RETURN p.name AS a, p AS a ORDER BY `a (2)`.note",
        "RETURN `p.note`",
        "RETURN head(reverse(tail([1, p]))).note",
        "RETURN coalesce(null, p).note",
        "RETURN CASE WHEN true THEN p END.note",
        "RETURN [x IN [p] | x.note]",
        "WITH p, 1 AS Ward RETURN [x IN [p] WHERE x:Patient | Ward][0].note",
        "RETURN any(x IN [p] WHERE x.note > 'm')",
        "RETURN reduce(a = null, x IN [p, p] | CASE WHEN a IS NULL THEN x ELSE a.note END)",
        "RETURN COUNT { MATCH (p) WHERE p.note > 'm' }",
        "RETURN COLLECT { RETURN p }[0].note",
        "CALL { WITH p RETURN p AS q } RETURN q.note",
        "CALL { RETURN 1 AS q UNION MATCH (q:Patient) RETURN q } RETURN q.note",
    ]
    elsewhere = [
        "MATCH (n) RETURN n.note",
        "MATCH (n:Volunteer) RETURN n.note",
        "MATCH (n:Ward|Patient) RETURN n.note",
        "MATCH (n:!Ward) RETURN n.note",
        "MATCH (n)-[:STAYS_IN]->() RETURN n.note",
        "MATCH (:Ward)<-[*1..2]-(n) RETURN n.note",
        "MATCH (n:Ward) WITH count(n) AS c MATCH (n) RETURN n.note",
        "MATCH (n:Ward) CALL { MATCH (n) RETURN n.note AS note } RETURN note",
        "MATCH (n:Ward) RETURN n.note AS a UNION MATCH (n) RETURN n.note AS a",
        "MATCH ()-[r:STAYS_IN]->() RETURN startNode(r).note",
        "MATCH path = (:Doctor)-[*2]->(:Ward) RETURN [n IN nodes(path) | n.note]",
        "MATCH (:Doctor) ((a)-->(b) WHERE b.note > 'm'){1,2} RETURN 1",
        "MATCH (:Doctor) ((a)-->(b)){1,2} RETURN b[0].note",
        "MATCH (w:Ward) RETURN [(w)<--(n) | n.note]",
        "MATCH (w:Ward) WHERE (w)<--({note: 'guess'}) RETURN 1",
        "MATCH ()-[r:TREATS]->() RETURN r.fee",
        "MATCH (:Doctor)-[r]->() RETURN r.fee",
        "MATCH (:Doctor)-[*1..2 {fee: 'guess'}]->() RETURN 1",
        "MATCH (:Doctor)-[rs*]->() RETURN [r IN rs | properties(r)]",
        "CALL db.propertyKeys()",
        "CALL db.schema.nodeTypeProperties()",
    ]
    queries = [f"MATCH (p:Patient) {use}" for use in uses] + elsewhere
    assert await undenied(clinic, NO_NOTES, queries) == []


async def test_what_lies_beside_a_hidden_property_can_be_read(clinic):
    answers = {
        "MATCH (w:Ward) RETURN w.note": "airy",
        "MATCH (:Patient)-[:STAYS_IN]->(w) RETURN w[$key]": "airy",
        "MATCH (d:Doctor) MATCH (d)-[:TREATS]->(:Patient) RETURN properties(d).note": "busy",
        "MATCH (p:Patient)-->(w:Ward) WITH {p: p, w: w} AS m RETURN m.w.note + m.p.name": "airyPat",
        "MATCH (p:Patient) WITH p ORDER BY p.name WITH collect(p) AS ps RETURN ps[0].name": "Pat",
        "MATCH (p:Patient) WHERE NOT (p)-->() RETURN toUpper(p.name)": "VAL",
        "MATCH (p:Patient), (q:Patient) WHERE p <> q RETURN size(collect(DISTINCT p))": 2,
        "MATCH (:Doctor)-[r]->(:Patient) RETURN r.since": 2020,
        "MATCH (:Ward)<-[r]-() RETURN keys(r)": ["bed"],
        "WITH {note: 1, token: 2} AS m RETURN m.note + m.token": 3,
        "CALL db.labels() YIELD label WHERE label = 'Ward' RETURN label": "Ward",
    }
    for query, answer in answers.items():
        assert (await clinic.query(query, NO_NOTES, {"key": "note"})).rows == ((answer,),), query


async def test_whole_nodes_and_relationships_come_without_what_is_hidden(clinic):
    query = "MATCH path = (:Doctor)-[r]->(p), (v:Volunteer) RETURN p, r, {deep: [v]}, path"
    doctor, pat = {"name": "Dee", "note": "busy"}, {"name": "Pat"}
    assert (await clinic.query(query, NO_NOTES)).rows == (
        (
            pat,
            {":type": "TREATS", "since": 2020},
            {"deep": [{"name": "Val"}]},
            [doctor, "-[:TREATS]->", pat],
        ),
    )


async def test_vetted_differs_exactly_where_the_rows_do(clinic):
    for label, withheld in [
        ("Patient", {"Patient.note"}),
        ("Volunteer", {"Patient.note"}),
        ("Ward", set()),
    ]:
        query = f"MATCH (n:{label}) RETURN n"
        narrow, wide = await clinic.vet(query, NO_NOTES), await clinic.vet(query, ALL)
        assert narrow.withheld == withheld
        rows = [(await clinic.query(query, audience)).rows for audience in (NO_NOTES, ALL)]
        assert (narrow == wide) == (rows[0] == rows[1])


async def test_a_hidden_label_cannot_be_reached(clinic):
    refused = [
        "MATCH (n:`Court Case`) RETURN count(n)",
        "MATCH (n:`court case`) RETURN count(n)",
        "MATCH (n:Ward) RETURN n:`Court Case`",
        "MATCH (n) RETURN count(n)",
        "MATCH (n:$('Court ' + 'Case')) RETURN n.name",
        "MATCH (n)-[:CONCERNS]->(:Patient) RETURN n.name",
        "MATCH (p:Patient) RETURN COUNT { (p)<--() }",
        "MATCH (:Ward)-[*]-(:Doctor) RETURN count(*)",
        "CALL db.labels()",
    ]
    allowed = ["MATCH (d)-[:TREATS]->(p)-->(:Ward) RETURN d, p", "MATCH (:Ward)--(n) RETURN n"]
    assert await undenied(clinic, NO_CASES, refused + allowed) == allowed


async def test_a_node_with_a_hidden_label_is_hidden_under_its_other_labels(clinic):
    queries = ["MATCH (n:Patient) RETURN n.name"]
    assert await undenied(clinic, Visibility.hiding("Volunteer"), queries) == []


async def test_a_hidden_relationship_type_cannot_be_followed(clinic):
    refused = [
        "MATCH ()-[:TREATS]->() RETURN count(*)",
        "MATCH (:Doctor)-->(p:Patient) RETURN p.name",
        "MATCH (:Doctor)-[:!STAYS_IN]->(p:Patient) RETURN p.name",
        "MATCH (d:Doctor), (w:Ward) RETURN length(shortestPath((d)-[*]-(w)))",
    ]
    allowed = ["MATCH (p:Patient)-->(:Ward) RETURN p.name"]
    assert await undenied(clinic, NO_TREATMENTS, refused + allowed) == allowed


async def test_a_list_of_grants_hides_all_else(clinic):
    refused = [
        "MATCH (d:Doctor) RETURN d",
        "MATCH (n:NoSuchLabel) RETURN n",
        "MATCH (p)-[:STAYS_IN]->() RETURN p.note",
        "MATCH (p)-[:STAYS_IN]->() RETURN properties(p)",
    ]
    assert await undenied(clinic, NAMES_ONLY, refused) == []
    result = await clinic.query("MATCH (p)-[:STAYS_IN]->(w) RETURN p, w.note", NAMES_ONLY)
    assert result.rows == (({"name": "Pat"}, "airy"),)
    schema = await clinic.schema(NAMES_ONLY)
    assert {table.name: [c.name for c in table.columns] for table in schema.tables} == {
        "Patient": ["name"],
        "Ward": ["name", "note"],
        "STAYS_IN": ["bed"],
    }


async def test_a_secret_that_the_sample_never_saw_is_hidden(clinic):
    refused = [
        "MATCH (l:Login) RETURN l.apiKey",
        "MATCH (l:Login) RETURN l['api' + 'Key']",
        "MATCH (n) RETURN [key IN keys(n) | n[key]]",
    ]
    allowed = ["MATCH (w:Ward) RETURN properties(w)"]
    assert await undenied(clinic, ALL, refused + allowed) == allowed
    result = await clinic.query("MATCH (l:Login {name: 'last'}) RETURN l", ALL)
    assert result.rows == (({"name": "last"},),)


async def test_only_the_source_reveals_a_secret(clinic, open_source, clinic_address):
    query = "MATCH (l:Login {name: 'last'}) RETURN l.apiKey"
    revealing = open_source(clinic_address, SourcePolicy(revealed=("Login.apiKey",)))
    assert (await revealing.query(query, ALL)).rows == (("unseen",),)
    with pytest.raises(AccessDenied):
        await clinic.query(query, Visibility(revealed=frozenset({"login.apikey"})))


async def test_a_label_added_a_moment_ago_counts(clinic, scratch):
    query = "MATCH (t:Trainee) RETURN t.note"
    await scratch.write("CREATE (:Trainee {note: 'keen'})")
    assert (await clinic.query(query, NO_NOTES)).rows == (("keen",),)
    await scratch.write("CREATE (:Trainee:Patient {name: 'Tam', note: 'unseen'})")
    try:
        assert await undenied(clinic, NO_NOTES, [query]) == []
    finally:
        await scratch.write("MATCH (t:Trainee) DELETE t")


async def test_an_undefined_variable_is_a_fault_of_the_query(clinic):
    with pytest.raises(QueryError, match="variable q"):
        await clinic.query("MATCH (p:Patient) RETURN q.name", NO_NOTES)


@pytest.mark.parametrize(
    ("entry", "nearest"), [("Patient.noet", "note"), ("Pateint.note", "Patient"), ("Wrad", "Ward")]
)
async def test_a_misspelt_hidden_name_closes_the_source(
    open_source, clinic_address, entry, nearest
):
    source = open_source(clinic_address, SourcePolicy(hidden=(entry,)))
    for attempt in (source.schema(ALL), source.query("MATCH (p:Patient) RETURN p.note", ALL)):
        with pytest.raises(SettingsError, match=f"hides {entry}.*nearest is {nearest}"):
            await attempt


async def test_secrets_among_values_are_masked_or_refused(clinic, open_source, clinic_address):
    for query in (
        "MATCH (s:Setting) RETURN s",
        "MATCH (t:ApiToken) RETURN t",
        "MATCH (h:Hook) RETURN h, h.config",
    ):
        assert "unseen" not in str((await clinic.query(query, ALL)).rows), query
    theme = "MATCH (s:Setting {key: 'theme'}) RETURN s.value"
    assert (await clinic.query(theme, ALL)).rows == (("dark",),)
    refused = [
        "MATCH (s:Setting) RETURN s.value",
        "MATCH (s:Setting) WHERE s.value STARTS WITH 'u' RETURN count(*)",
        "MATCH (t:ApiToken) RETURN t.hash",
        "MATCH (h:Hook) RETURN replace(h.config, 'secret', 'x')",
    ]
    assert await undenied(clinic, ALL, refused) == []
    opened = open_source(clinic_address, SourcePolicy(revealed=("Setting.value", "Hook.config")))
    for query in (refused[0], "MATCH (h:Hook) RETURN h.config"):
        assert "unseen" in str((await opened.query(query, ALL)).rows), query
