"""Whatever the core hands back fits Discord's limits, does nothing, and loses nothing unsaid."""

from typing import get_args
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.adapters.discord.render.pages import FILE_BYTES, close_files
from bot.adapters.discord.render.reply import MAX_MESSAGES, render, render_preview
from core.types.reply import (
    Chart,
    Choices,
    File,
    Heading,
    Network,
    Notice,
    Overflow,
    Part,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)
from core.types.request import Action
from tests.support.discord_limits import assert_buttons_fit, assert_inert

# Counted in the reply and again in the messages and files.
MARKER = "東"
SNIPPETS = ["`", "```", "\\", "\n", " ", "*", "🙂", "\x1b", "@everyone", "<@1>", "[a](http://b)"]
TEXTS = st.builds(
    lambda snippets, times: "".join(snippets) * times,
    st.lists(st.sampled_from([*SNIPPETS, MARKER, MARKER]), max_size=5),
    st.sampled_from([1, 1, 1, 1, 30, 700]),
)
TABLES = st.lists(TEXTS, min_size=1, max_size=4).flatmap(
    lambda names: st.builds(
        lambda rows, times, more: Table(
            tuple(names), tuple(rows) * times, Overflow(rows) if more else None
        ),
        st.lists(st.tuples(*[st.none() | st.integers() | TEXTS] * len(names)), max_size=3),
        st.sampled_from([1, 1, 12]),
        st.sampled_from([False, False, True]),
    )
)
NONE = st.just(())
PARTS = {
    Text: st.builds(Text, TEXTS),
    Heading: st.builds(Heading, TEXTS),
    Quote: st.builds(Quote, TEXTS, TEXTS),
    Notice: st.builds(Notice, TEXTS, st.sampled_from(["info", "error"])),
    Choices: st.builds(
        lambda prompt, options, times: Choices(prompt, options * times),
        TEXTS,
        st.tuples(TEXTS, TEXTS),
        st.sampled_from([1, 15]),
    ),
    Query: st.builds(Query, TEXTS, st.just("sql"), TEXTS, st.sampled_from([None, 3])),
    Table: TABLES,
    Chart: st.builds(Chart, TEXTS, st.just("bar"), TEXTS, TEXTS, NONE, NONE),
    Network: st.builds(Network, TEXTS, NONE, NONE),
    File: st.builds(File, st.just("report"), st.just("Report"), st.tuples(st.builds(Text, TEXTS)))
    | st.builds(File, st.just("rows"), st.just("Rows"), st.tuples(TABLES), st.just(True)),
}
REPLIES = st.builds(
    Reply,
    st.lists(st.one_of(*PARTS.values()), max_size=6).map(tuple),
    run_id=st.sampled_from(["a1", ""]),
    buttons=st.sampled_from(
        [(), tuple(each for each in get_args(Action) if each not in ("choice", "query"))]
    ),
)


def words_of(part):
    match part:
        case Text() | Heading() | Notice():
            return [part.text]
        case Quote():
            return [part.text, part.origin]
        case Query():
            return [part.text, part.source]
        case Choices():
            return [part.prompt, *part.options]
        case Table() if (part.row_count, len(part.columns)) != (1, 1):
            return [str(cell) for row in (*part.rows, *(part.overflow or ())) for cell in row]
        case File():
            return [word for inner in part.parts for word in words_of(inner)]
    return []


def test_every_kind_of_part_is_tried():
    assert set(PARTS) == set(get_args(Part))


@settings(max_examples=70, derandomize=True, deadline=None, database=None)
@given(REPLIES)
def test_any_reply_fits_does_nothing_and_arrives_whole(reply):
    with patch("bot.adapters.discord.render.pages.to_png", return_value=b"picture"):
        pages = render(reply)
    uploads = [upload for page in pages for upload in page.files]
    shown = [upload.file.read().decode() for upload in uploads]
    close_files(pages)

    assert_inert(render_preview(reply))
    assert not any(page.content for page in pages[MAX_MESSAGES:])
    assert not any(page.buttons for page in pages[:-1])
    for page in pages:
        if page.content or not page.files:
            assert_inert(page.content)
        assert_inert(page.content_without_files)
        assert len(page.files) <= 10
        assert sum(upload.size for upload in page.files) <= FILE_BYTES
        assert_buttons_fit([[(each.label, each.press) for each in row] for row in page.buttons])
        shown += [page.content, *(button.label for row in page.buttons for button in row)]
    assert all(len(upload.description or "") <= 1024 for upload in uploads)

    actions = {button.press.action for row in pages[-1].buttons for button in row}
    assert actions - {"choice"} == set(reply.buttons if reply.run_id else ())
    pictures = sum(isinstance(part, Chart | Network) for part in reply.parts)
    assert shown.count("picture") == pictures
    given_words = "".join(word for part in reply.parts for word in words_of(part))
    assert "".join(shown).count(MARKER) >= given_words.count(MARKER)
