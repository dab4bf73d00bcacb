"""Markdown, read as the page that it makes, with each block marked by its lines."""

import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.knowledge.passages import Reading
from core.knowledge.reading.web_page import BLOCKS, LINES_ATTRIBUTE, read_html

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


def read_markdown(text: str, limit: int) -> Reading:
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
