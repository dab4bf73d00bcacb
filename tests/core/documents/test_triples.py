import pytest

from core.documents.passages import Triple
from core.documents.readers.document import read_document
from core.documents.readers.triples import holds_triples
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions

FACTS = [Triple("Acme", "sells", "Tea, green"), Triple("Zoë", "owns", "Acme")]


async def read(text):
    return await read_document("facts.csv", text.encode(), KnowledgeOptions())


@pytest.mark.parametrize(
    "text",
    [
        'subject,relation,object\nAcme,sells,"Tea, green"\nZoë,owns,Acme',
        "head\trelation\ttail\nAcme\tsells\tTea, green\nZoë\towns\tAcme\n",
        "\ufeffsep=;\r\nTo;FROM;Type;;\r\nTea, green;Acme;sells;;\r\n;;;;\r\nAcme;Zoë;owns;;\r\n",
        "Our facts;;;\n;subject;predicate;object\n;Acme;sells;Tea, green\n;Zoë;owns;Acme\n",
    ],
)
async def test_a_table_gives_the_same_facts_however_it_was_saved(text):
    assert holds_triples(text.encode())
    assert holds_triples(text.encode("utf-16"))
    (passage,) = (await read(text)).passages
    assert list(passage.triples) == FACTS
    assert passage.text == "Acme sells Tea, green\nZoë owns Acme"


async def test_a_large_table_is_cited_twenty_rows_at_a_time():
    rows = "".join(f"{'a' * 200}{number},r,b,A,B\n" for number in range(1_301))
    reading = await read(f"head,relation,tail,Subject Type,object_type\n{rows}")
    first, *_, last = reading.passages
    assert (first.place, last.place, reading.omissions) == ("rows 2 to 21", "row 1302", ())
    assert last.triples == (Triple(f"{'a' * 200}1300", "r", "b", "A", "B"),)


@pytest.mark.parametrize(
    "text",
    ["Acme,sells,Tea\n", "Who,Does,What\n", "from,to,type,price\n", "subject,head,type,to\n"],
)
def test_any_other_header_makes_a_table(text):
    assert not holds_triples(f"{text}a,b,c\n".encode())


async def test_a_quote_in_a_tsv_from_a_program_is_text():
    (passage,) = (await read('from\ttype\tto\n"Big" Al\towns\tAcme\n')).passages
    assert passage.triples == (Triple('"Big" Al', "owns", "Acme"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,r,b\n\na,,c\n", "line 4: .* has no relation"),
        ("a,r,b\na,r,Tea, green\n", "line 3: .* has a value outside the columns"),
        ('a,r,b\na,r,"c\n', "line 3: .* double quotes"),
        ('a,r,b\na,r,"c\na,r,d"\n', "line 3: .* runs on"),
        ("", "empty but for its header"),
    ],
)
async def test_a_bad_table_is_refused_whole(text, cause):
    with pytest.raises(BadInput, match=f"^facts.csv.*{cause}"):
        await read(f"subject,relation,object\n{text}")
