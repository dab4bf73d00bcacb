"""HTML and Markdown, read as a browser would show them. Nothing is fetched and nothing runs."""

import re
import warnings
from collections.abc import Iterator
from html import escape

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PreformattedString
from lxml.html import fragment_fromstring
from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.documents.passages import ParsedDocument
from core.documents.readers.equations import mathml_equation
from core.documents.readers.tables import WIDEST_SPAN, Row, TableCell, table_lines
from core.documents.readers.text import DocumentOutline
from core.types.text import one_line

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = frozenset(HEADINGS) | frozenset(
    re.findall(
        r"\w+",
        """address article aside blockquote body caption center dd details div dl dt fieldset
        figcaption figure footer form header hr legend li main nav ol option p pre section summary
        table tbody td tfoot th thead tr ul""",
    )
)
_UNSHOWN = frozenset({"script", "style", "template", "noscript", "title", "iframe", "datalist"})
_HIDING = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# Without these, struck text would read as current, and 10<sup>2</sup> as 102.
_MARKS = {"del": ("~~", "~~"), "s": ("~~", "~~"), "strike": ("~~", "~~"), "sup": ("^", "")}
_SPACES = re.compile(r"\s+")
LINES_ATTRIBUTE = "data-lines"

_FRONT_MATTER = re.compile(
    r"\s*?(---|\+\+\+)[ \t]*\n((?:#.*\n)*[\w\"' .-]+[:=].*\n(?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?=\n|\Z)"
)
_TAG = re.compile(r"</?([A-Za-z][\w-]*)[^<>]*>")
_INLINE_TAGS = frozenset(
    re.findall(
        r"\w+",
        """a abbr b br code del details em font i img ins kbd li mark ol p picture s small span
        strong sub summary sup tt u ul""",
    )
)
_BLOCK_TAGS = (
    BLOCKS | _INLINE_TAGS | {"script", "style", "source", "iframe", "video", "col", "colgroup"}
)


# A page may well be XHTML, or hold nothing but an address.
warnings.filterwarnings("ignore", category=UnusualUsageWarning)


def declared_encoding(data: bytes) -> str:
    return EncodingDetector.find_declared_encoding(data, is_html=True) or ""


def read_html(text: str, limit: int, unit: str = "paragraph") -> ParsedDocument:
    # Unlike Python's own parser, lxml closes the cells and items that a page leaves open.
    page = BeautifulSoup(text, "lxml")
    title = page.head.title if page.head else None
    outline = DocumentOutline(limit, unit, title.get_text() if title else "")
    _Page(outline, by_line=unit == "line").read(page)
    return ParsedDocument(outline.passages())


class _Page:
    def __init__(self, outline: DocumentOutline, *, by_line: bool) -> None:
        self._outline = outline
        self._lines = (1, 1) if by_line else None
        self._pending: list[str] = []
        self._marker = ""
        self._counts: list[int | None] = []
        self._preformatted = 0

    def read(self, root: Tag) -> None:
        for step in _walk(root, tables_whole=True):
            if isinstance(step, str):
                self._pending.append(step)
            elif step[0].name in BLOCKS:
                self._flush()
                (self._enter if step[1] else self._leave)(step[0])
        self._flush()

    def _enter(self, tag: Tag) -> None:
        if self._lines and (found := re.fullmatch(r"(\d{1,9})-(\d{1,9})", _lines(tag))):
            self._lines = int(found[1]), int(found[2])
        if tag.name in HEADINGS:
            # Documentation tools put a link to each heading at its end.
            title = re.sub(r"(\s#|¶)$", "", one_line(_text(tag)))
            self._outline.heading(HEADINGS[tag.name], title, self._lines)
        elif _holds_data(tag):
            for line in table_lines(_rows(tag)):
                self._outline.add(line, self._lines, item=True)
        elif tag.name in ("ol", "ul"):
            self._counts.append(_number(tag, "start") if tag.name == "ol" else None)
        elif tag.name == "li":
            count = self._counts[-1] if self._counts else None
            self._marker = "- " if count is None else f"{count}. "
            if count is not None:
                self._counts[-1] = count + 1
        self._preformatted += tag.name == "pre"

    def _leave(self, tag: Tag) -> None:
        if tag.name in ("ol", "ul"):
            self._counts.pop()
        elif tag.name == "li":
            self._marker = ""
        self._preformatted -= tag.name == "pre"

    def _flush(self) -> None:
        text, self._pending = "".join(self._pending).strip(), []
        if not text:
            return
        if not self._preformatted:
            text = "\n".join(map(one_line, text.split("\n")))
        self._outline.add(self._marker + text, self._lines, item=bool(self._marker))
        self._marker = ""


def _walk(root: Tag, *, tables_whole: bool = False) -> Iterator[str | tuple[Tag, bool]]:
    """Shown text, and each tag as it opens and closes. Pages nest too deep for recursion."""
    stack = [(root, iter(root.contents), False)]
    while stack:
        tag, children, verbatim = stack[-1]
        node = next(children, None)
        if node is None:
            stack.pop()
            yield _MARKS.get(tag.name, ("", ""))[1]
            yield tag, False
        elif isinstance(node, Tag) and _shown(node):
            yield node, True
            yield _opening(node)
            whole = tables_whole and (node.name in HEADINGS or _holds_data(node))
            whole = whole or node.name == "math"
            stack.append(
                (node, iter([] if whole else node.contents), verbatim or node.name == "pre")
            )
        elif isinstance(node, NavigableString) and not isinstance(node, PreformattedString):
            yield str(node) if verbatim else _SPACES.sub(" ", node)


def _opening(tag: Tag) -> str:
    if tag.name == "math":
        return f" {mathml_equation(fragment_fromstring(str(tag)))} "
    if tag.name == "img" and tag.get("alt"):
        return f" {tag['alt']} "
    return "\n" if tag.name == "br" else _MARKS.get(tag.name, ("", ""))[0]


def _text(tag: Tag) -> str:
    return "".join(
        step if isinstance(step, str) else " " * (step[0].name in BLOCKS) for step in _walk(tag)
    )


def _shown(tag: Tag) -> bool:
    return not (
        tag.name in _UNSHOWN
        or tag.has_attr("hidden")
        or tag.get("aria-hidden") == "true"
        or _HIDING.search(str(tag.get("style", "")))
        or (tag.name == "a" and tag.string in ("#", "¶"))
    )


def _lines(tag: Tag) -> str:
    return str(tag.get(LINES_ATTRIBUTE, ""))


def _number(tag: Tag, attribute: str) -> int:
    found = re.match(r"\s*(\d{1,9})", str(tag.get(attribute, "")))
    return int(found[1]) if found else 1


def _holds_data(tag: Tag) -> bool:
    """A table with sections or tables in it only lays out the page."""
    return (
        tag.name == "table"
        and tag.get("role") != "presentation"
        and not any(isinstance(n, Tag) and n.name in ("table", *HEADINGS) for n in tag.descendants)
    )


def _rows(table: Tag) -> list[Row]:
    rows: list[Row] = []
    # By column: a cell that reaches down, and the number of its last row.
    hanging: dict[int, tuple[TableCell, int]] = {}
    for number, boxes in enumerate(_boxes(table)):
        row: Row = []
        for tag, pieces in boxes:
            while len(row) in hanging and hanging[len(row)][1] >= number:
                row.append(hanging[len(row)][0])
            in_head = tag.parent and tag.parent.parent and tag.parent.parent.name == "thead"
            cell = TableCell("".join(pieces), tag.name == "th" or bool(in_head))
            last = number + _number(tag, "rowspan") - 1
            for _ in range(max(1, min(_number(tag, "colspan"), WIDEST_SPAN - len(row)))):
                if len(row) < WIDEST_SPAN:
                    hanging[len(row)] = cell, last
                row.append(cell)
        while len(row) in hanging and hanging[len(row)][1] >= number and boxes:
            row.append(hanging[len(row)][0])
        rows.append(row)
    return rows


def _boxes(table: Tag) -> list[list[tuple[Tag, list[str]]]]:
    """Each row's cells with their text. A caption, or stray text, comes first as a row."""
    outside: list[str] = []
    rows: list[list[tuple[Tag, list[str]]]] = [[(table, outside)], []]
    pieces = outside
    for step in _walk(table):
        if isinstance(step, str):
            pieces.append(step)
            continue
        tag, opens = step
        if tag.name == "tr" and opens:
            rows.append([])
        elif tag.name in ("td", "th") and opens:
            pieces = []
            rows[-1].append((tag, pieces))
        elif tag.name in ("td", "th"):
            pieces = outside
        elif tag.name in BLOCKS:
            pieces.append(" ")
    return rows


def read_markdown(text: str, limit: int) -> ParsedDocument:
    front = ""
    if found := _FRONT_MATTER.match(text):
        # Left in, its last line would turn the one above into a heading.
        breaks = found[0].count("\n")
        front = f'<pre {LINES_ATTRIBUTE}="1-{breaks + 1}">{escape(found[2])}</pre>'
        text = "\n" * breaks + text[found.end() :]
    parser = MarkdownIt("js-default", {"html": True})
    page = [front]
    tokens = parser.parse(text)
    for token in tokens:
        _prepare(token)
    page.append(parser.renderer.render(tokens, parser.options, {}))
    return read_html("".join(page), limit, "line")


def _prepare(token: Token) -> None:
    for child in token.children or ():
        if child.type == "html_inline":
            child.content = _spell_out(child.content, _INLINE_TAGS)
    if not token.map:
        return
    lines = f"{token.map[0] + 1}-{token.map[1]}"
    if token.type == "html_block":
        token.content = f'<hr {LINES_ATTRIBUTE}="{lines}">{_spell_out(token.content, _BLOCK_TAGS)}'
    elif token.type in ("fence", "code_block"):
        token.type = "html_block"
        token.content = f'<pre {LINES_ATTRIBUTE}="{lines}">{escape(token.content)}</pre>'
    else:
        token.attrSet(LINES_ATTRIBUTE, lines)


def _spell_out(markup: str, tags: frozenset[str]) -> str:
    """`List<String>` and `<your name>` are text, although they look like tags."""
    return _TAG.sub(lambda tag: tag[0] if tag[1].lower() in tags else escape(tag[0]), markup)
