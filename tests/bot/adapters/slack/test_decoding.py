import pytest

from bot.adapters.slack.incoming import command_text, message_text


@pytest.mark.parametrize(
    ("delivered", "typed"),
    [
        ("<@UBOT> how many films?", "how many films?"),
        ("<@UBOT|threadquery>:\u00a0/sources", "/sources"),
        ("how many films, <@UBOT>", "how many films,"),
        ("<@UBOT>", ""),
        ("orders of <@U2> in <#C1|sales> or <#C2>", "orders of @U2 in #sales or #C2"),
        ("<!here> <!subteam^S1|@data>", "@here @data"),
        (
            "mail <mailto:a@b.co|a@b.co> at <https://b.co/?a&amp;b>",
            "mail a@b.co at https://b.co/?a&b",
        ),
        ("/query SELECT <http://a.id|a.id> WHERE x &lt;&gt; 1", "/query SELECT a.id WHERE x <> 1"),
        ("rows with &amp;lt; in them", "rows with &lt; in them"),
        ("/query MATCH (a)&lt;-[:R]-(b)--&gt;(c)", "/query MATCH (a)<-[:R]-(b)-->(c)"),
        ("orders of “Bon app’”", "orders of “Bon app’”"),
    ],
)
def test_a_message_is_decoded_to_what_was_typed(delivered, typed):
    assert message_text(delivered, "UBOT") == typed


@pytest.mark.parametrize(
    ("delivered", "typed"),
    [
        ("sources", "/sources"),
        (" Schema film", "/schema film"),
        ("/help", "/help"),
        ("query\nSELECT 2 &gt; 1", "/query\nSELECT 2 > 1"),
        ("orders by status", "orders by status"),
        ("", ""),
    ],
)
def test_a_slash_command_is_a_command_only_if_its_first_word_is_one(delivered, typed):
    assert command_text(delivered) == typed
