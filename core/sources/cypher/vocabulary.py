"""The words, functions and procedures that a read may and may not use."""


def _words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


# Every word that opens a clause or command which is not a plain read, with what it does.
FORBIDDEN_WORDS = {
    **dict.fromkeys(
        _words("CREATE INSERT MERGE SET REMOVE DELETE DETACH NODETACH FOREACH DROP UPDATE"),
        "changes the database",
    ),
    **dict.fromkeys(
        _words("ALTER RENAME GRANT DENY REVOKE START STOP ENABLE DEALLOCATE REALLOCATE DRYRUN"),
        "administers the server",
    ),
    "LOAD": "reads files and URLs",
    "USE": "switches to another database",
    "SHOW": "lists the server's own settings, accounts and activity",
    "TERMINATE": "ends other people's queries",
}

CONSTANT_WORDS = _words("NULL TRUE FALSE NAN INF INFINITY NFC NFD NFKC NFKD")
TRIM_WORDS = _words("BOTH LEADING TRAILING")
SUBQUERY_WORDS = _words("EXISTS COUNT COLLECT")
# Cypher reserves no word. Where one of these names a variable, a server may read it either way.
AMBIGUOUS_WORDS = (
    CONSTANT_WORDS | TRIM_WORDS | SUBQUERY_WORDS | _words("DISTINCT NOT CASE WHEN WHERE IS IN FROM")
)

AGGREGATES = _words("avg collect count max min percentilecont percentiledisc stdev stdevp sum")
# They compute from their arguments alone: no file, no network, no query in a string.
FUNCTIONS = (
    AGGREGATES
    | _words(
        """
        char_length character_length coalesce elementid endnode exists head id isempty last length
        nullif properties randomuuid size startnode timestamp type valuetype
        keys labels nodes range relationships reverse tail
        toboolean tobooleanlist tobooleanornull tofloat tofloatlist tofloatornull
        tointeger tointegerlist tointegerornull tostring tostringlist tostringornull
        abs ceil ceiling floor isnan rand round sign e exp ln log log10 sqrt
        acos asin atan atan2 cos cosh cot coth degrees haversin pi radians sin sinh tan tanh
        btrim left lower ltrim normalize replace right rtrim split substring tolower toupper trim
        upper point point.distance point.withinbbox distance
        vector.similarity.cosine vector.similarity.euclidean
        datetime.fromepoch datetime.fromepochmillis
        duration duration.between duration.indays duration.inmonths duration.inseconds
        """
    )
    | {
        clock + variant
        for clock in _words("date datetime localdatetime localtime time")
        for variant in ("", ".realtime", ".statement", ".transaction", ".truncate")
    }
    | _words(
        """
        avg contains containsall disjunction duplicates flatten frequencies indexof intersection
        max min occurrences pairs pairsmin sort subtract sum toset union unionall zip
        """,
        "apoc.coll.",
    )
    | _words(
        """
        capitalize capitalizeall clean distance indexof join levenshteindistance
        levenshteinsimilarity lpad regexgroups replace rpad split
        """,
        "apoc.text.",
    )
    | _words("add convert convertformat field format fromiso8601 parse toiso8601", "apoc.date.")
    | _words("fromjsonlist fromjsonmap tojson", "apoc.convert.")
    | _words("fromlists frompairs merge removekey removekeys values", "apoc.map.")
    | _words("apoc.agg.median apoc.number.format apoc.temporal.format")
)

# They list labels and relationship types, and so show nothing of a hidden property.
NAME_PROCEDURES = _words("db.labels db.relationshiptypes")
PROCEDURES = NAME_PROCEDURES | _words(
    """
    db.propertykeys db.schema.visualization db.schema.nodetypeproperties
    db.schema.reltypeproperties
    """
)

# Unlisted names that begin like this are not a read in need of a rewrite, so none is invited.
HARMFUL_PREFIXES = (
    *_words("dbms. tx. db.create db.drop db.set db.clear db.checkpoint db.index.fulltext.drop"),
    *_words(
        """
        atomic. bolt. config. create. custom. cypher. do. export. import. load. lock. log.
        merge. nodes.delete periodic. refactor. schema.assert systemdb. trigger. util.sleep
        """,
        "apoc.",
    ),
)
