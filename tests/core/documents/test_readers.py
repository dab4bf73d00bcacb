import asyncio
import io
import random
import zipfile
from itertools import pairwise

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from core.documents.passages import Passage
from core.documents.readers import formats
from core.documents.readers.document import read_document
from core.documents.readers.pdf import unwrap
from core.documents.readers.text import Unreadable, split_text
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions
from tests.support.documents import SCAN, make_docx, make_pdf

OPTIONS = KnowledgeOptions()


def cited(suffix, data):
    data = data.encode() if isinstance(data, str) else data
    return [(p.place, p.text) for p in formats.parse(suffix, data, OPTIONS).passages]


async def test_a_pdf_is_cited_by_page_and_names_its_scanned_pages():
    data = make_pdf(["An inter-\nnational café.", SCAN, SCAN, "", "The end."], password="")
    reading = await read_document("A.PDF", data, OPTIONS)
    assert reading.passages == (
        Passage("An international café.", "page 1"),
        Passage("The end.", "page 5"),
    )
    assert [note[:24] for note in reading.omissions] == ["Pages 2 to 3 are scanned"]


def test_typeset_words_are_mended():
    page = "The ﬁrst third-\nparty of\xad\nfice is\nanti-\nEuropean, as a third-party one is."
    assert list(unwrap([page])) == [
        ["The first third-party office is anti-European, as a third-party one is."]
    ]


def test_a_docx_keeps_its_tables_in_order_under_their_headings():
    table = [["Item", "Price"], ["Tea", "4"]]
    data = make_docx(["Hello", "# Terms", "## Payment", table, "- Net 30", "# Annex"])
    assert cited(".docx", data) == [
        ("paragraph 1", "Hello"),
        ("Terms > Payment", "Item: Tea; Price: 4\n- Net 30"),
        ("Annex", "Annex"),
    ]


def test_a_docx_is_read_with_its_changes_accepted():
    document = docx.Document()
    paragraph = document.add_paragraph("Pay in ")
    for change in (
        "<w:del {}><w:r><w:delText>30</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>45</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    paragraph.add_run("unseen").font.hidden = True
    document.sections[0].footer.paragraphs[0].text = "Acme Ltd"
    document.save(file := io.BytesIO())
    assert cited(".docx", file.getvalue()) == [
        ("paragraph 1", "Pay in 45"),
        ("page footer", "Acme Ltd"),
    ]


def test_markdown_is_cited_by_heading_or_line():
    text = "---\nby: Ann\n---\nA List<T> or <table>\n\n# Terms\n\nPay\n---\n```\n# code\n```\n"
    assert cited(".md", text) == [
        ("lines 1 to 4", "by: Ann\n\nA List<T> or <table>"),
        ("Terms > Pay", "# code"),
    ]


def test_html_is_what_a_browser_shows():
    page = """<style>p{}</style><script>no()</script><!-- no --><p hidden>no</p>
        <p style="display: none">no</p><h1>Te<b>a</b></h1><p>Was <del>3</del><ol start=2><li>a<li>b
        </ol><table><caption>Prices</caption><tr><th>Kind<th>Size<th>Price
        <tr><td rowspan=2>Green<td>S<td>4<tr><td>L<td>6</table>"""
    rows = "Kind: Green; Size: S; Price: 4\nKind: Green; Size: L; Price: 6"
    assert cited(".html", page) == [("Tea", f"Was ~~3~~\n2. a\n3. b\nPrices\n{rows}")]


def test_text_is_made_storable():
    passages = split_text("a\0b\ud800 \x1b[32mcafe\u0301\x1b[0m\r\nc", "Summary", "Report")
    assert passages == [Passage("ab café\nc", "Summary", "Report")]


def test_a_long_paragraph_is_cut_evenly_at_sentences_and_cited_by_its_lines():
    lines = [f"Sentence {number} says a little more than the one before." for number in range(60)]
    passages = split_text("\n".join(lines))
    ranges = [[int(word) for word in p.place.split()[1::2]] for p in passages]
    assert [p.text for p in passages] == ["\n".join(lines[a - 1 : b]) for a, b in ranges]
    assert all(after[0] <= before[1] for before, after in pairwise(ranges))
    assert max(len(p.text) for p in passages) - min(len(p.text) for p in passages) < 200


@pytest.mark.parametrize("seed", range(20))
def test_no_text_is_lost(seed):
    chance = random.Random(seed)
    letters = [chr(0x4E00 + number) for number in range(chance.randint(1, 6_000))]
    gaps = ["", " ", ". ", "。", "\n", "\n\n"]
    weights = [300, *(chance.choice([0, 1, 30]) for _ in gaps[1:])]
    passages = split_text("".join(c + chance.choices(gaps, weights)[0] for c in letters))
    kept = dict.fromkeys(c for p in passages for c in p.text if c >= "\u4e00")
    assert list(kept) == letters
    assert all(0 < len(p.text) <= 1_200 for p in passages)


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("word/document.xml", "x")
        package.infolist()[0].file_size = 2**30
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "make", "cause"),
    [
        (".pdf", lambda: make_pdf([SCAN]), "is scanned"),
        (".pdf", lambda: make_pdf([""]), "is empty"),
        (".pdf", lambda: make_pdf(["a"], "secret"), "is encrypted"),
        (".pdf", lambda: make_pdf(["a"])[:200], "is corrupt"),
        (".docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "is encrypted"),
        (".docx", lambda: make_pdf(["a"]), "is corrupt"),
        (".docx", bomb, "unpacks to .* knowledge.file_bytes"),
    ],
)
def test_a_binary_file_is_refused_for_its_cause(suffix, make, cause):
    with pytest.raises(Unreadable, match=cause):
        formats.parse(suffix, make(), OPTIONS)


@pytest.mark.parametrize(
    ("name", "data", "options", "cause"),
    [
        ("a.doc", b"x", {}, "unsupported type. Save it as DOCX"),
        ("a.txt", b"", {}, "is empty"),
        ("a.html", b"<script>x</script>", {}, "is empty"),
        ("a.txt", bytes(range(256)), {}, "is not text in UTF-8"),
        ("a.md", b"%PDF-1.7", {}, "it is PDF or RTF"),
        ("a.eml", b"Dear Ann", {}, "is not an email"),
        ("a.pptx", b"PK", {}, "is not a PowerPoint"),
        ("a.txt", b"abc", {"file_bytes": 2}, "knowledge.file_bytes"),
        ("a.html", b"<p>abc", {"file_characters": 2}, "knowledge.file_characters"),
        ("a.pdf", b"not one", {}, "is corrupt, or is not a PDF"),
        ("a.pdf", b"x", {"reading_seconds": 0.001}, "knowledge.reading_seconds"),
    ],
)
async def test_a_refusal_names_the_file_and_the_cause(name, data, options, cause):
    with pytest.raises(BadInput, match=f"^{name} .*{cause}"):
        await read_document(name, data, KnowledgeOptions(**options))


async def test_cancelling_kills_the_child(monkeypatch):
    started = asyncio.Queue()
    spawn = asyncio.create_subprocess_exec

    async def watched(*arguments, **options):
        started.put_nowait(child := await spawn(*arguments, **options))
        return child

    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    task = asyncio.create_task(read_document("a.pdf", bytes(1_000_000), OPTIONS))
    child = await started.get()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert child.returncode < 0
