import pytest

from core.documents.passages import Triple
from core.documents.readers.document import read_document
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions

FACTS = [Triple("Acme", "sells", "Tea, green"), Triple("Zoë", "owns", "Acme")]


async def read(text):
    return await read_document("facts.csv", text.encode(), KnowledgeOptions())


@pytest.mark.parametrize(
    "text",
    [
        'subject,relation,object\nAcme,sells,"Tea, green"\nZoë,owns,Acme',
        'Acme, sells, "Tea, green"\nZoë, owns, Acme\n',
        "Acme\tsells\tTea, green\nZoë\towns\tAcme\n",
        "\ufeffsep=;\r\nTo;FROM;Type;;\r\nTea, green;Acme;sells;;\r\n;;;;\r\nAcme;Zoë;owns;;\r\n",
        "Our facts\n\nsource;subject;predicate;object\nx;Acme;sells;Tea, green\n;Zoë;owns;Acme",
        "Our facts;;;\n;Acme;sells;Tea, green\n;Zoë;owns;Acme\n",
        "source;target;label\nAcme;Tea, green;sells\nZoë;Acme;owns\n",
    ],
)
async def test_a_table_gives_the_same_facts_however_it_was_saved(text):
    (passage,) = (await read(text)).passages
    assert list(passage.triples) == FACTS
    assert passage.text == "Acme sells Tea, green\nZoë owns Acme"


async def test_a_large_table_is_cited_twenty_rows_at_a_time():
    rows = "".join(f"{'a' * 200}{number},r,b,A,B\n" for number in range(1_301))
    reading = await read(f"head,relation,tail,Subject Type,object_type\n{rows}")
    first, *_, last = reading.passages
    assert (first.place, last.place, reading.omissions) == ("rows 2 to 21", "row 1302", ())
    assert last.triples == (Triple(f"{'a' * 200}1300", "r", "b", "A", "B"),)


async def test_a_first_row_that_may_be_a_header_is_reported():
    (note,) = (await read("Who,Does,What\nAcme,sells,Tea\n")).omissions
    assert note.startswith("Line 1 (“Who, Does, What”) was read as a fact")


async def test_a_quote_in_a_tsv_from_a_program_is_text():
    (passage,) = (await read('"Big" Al\towns\tAcme\n')).passages
    assert passage.triples == (Triple('"Big" Al', "owns", "Acme"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,r,b\n\na,,c\n", "line 3: .* has no relation"),
        ("a,r,b\na,r,Tea, green\n", "line 2: .* has 4 values for 3 columns"),
        ('a,r,b\na,r,"c\n', "line 2: .* double quotes"),
        ('a,r,b\na,r,"c\na,r,d"\n', "line 2: .* runs on"),
        ("subject,subject,relation,object\na,b,r,c\n", "subject twice"),
        ("subject,relation,object\n", "empty but for its header"),
        ("id,name,city,price,day\n1,a,b,2,3\n", "not a table of triples: it has 5 columns"),
        ("name,age,city\nAnn,31,Oslo\nBo,45,Rome\n", "not a table of triples"),
    ],
)
async def test_a_bad_table_is_refused_whole(text, cause):
    with pytest.raises(BadInput, match=f"^facts.csv.*{cause}"):
        await read(text)
