import pytest

from core.models.chat import answer_in

DRAFT = "I'll try\n```sql\nSELECT 0\n```\nbut that isn't it."


@pytest.mark.parametrize(
    "wrapping",
    [
        "<think>{draft}</think>\n{answer}",
        "<THOUGHT>{draft}</THOUGHT>{answer}",
        "<seed:think>{draft}</seed:think>{answer}",
        '<reasoning effort="low">{draft}</reasoning>{answer}',
        "<gedanken>{draft}</gedanken>\n{answer}",
        "<thinking><analysis>{draft}</analysis>{draft}</thinking>{answer}",
        "{draft}</think>{answer}",
        "{answer}\n<reflection>{draft}</reflection>",
        "{answer}\n<think>{draft}",
        "[THINK]{draft}[/THINK]{answer}",
        "◁think▷{draft}◁/think▷{answer}",
        "<think>{draft}</think><answer>{answer}</answer>",
        "<|begin_of_thought|>{draft}<|end_of_thought|><|begin_of_solution|>{answer}",
        "<|START_THINKING|>{draft}<|END_THINKING|><|START_RESPONSE|>{answer}<|END_RESPONSE|>",
        "<|channel>thought\n{draft}<channel|>{answer}<turn|>",
        "<|channel|>analysis<|message|>{draft}<|end|>"
        "<|start|>assistant<|channel|>final<|message|>{answer}<|return|>",
        "{answer}<|im_end|>\n<|im_start|>user\n{draft}",
        "{answer}<|eot_id|>",
        "{answer}</s>",
        "{answer}<end_of_turn>",
        "{answer}<|endoftext|>{draft}",
        "{answer}<｜end▁of▁sentence｜>",
    ],
)
@pytest.mark.parametrize("answer", ["```sql\nSELECT 'a'\n```", "It's 42.", "SELECT 1"])
def test_only_the_answer_is_left(wrapping, answer):
    assert answer_in(wrapping.format(draft=DRAFT, answer=answer)) == answer


@pytest.mark.parametrize(
    "answer",
    [
        "SELECT id FROM chat WHERE body LIKE '%<think>%' OR body LIKE '%</s>'",
        'MATCH (m)-[REASON]->(r) WHERE m.text CONTAINS "<|im_end|>" RETURN r',
        "SELECT [PLAN], [REASON] FROM t WHERE a <reason AND b> 1",
        "<b>Alder</b> paid most.",
        "<sql>SELECT 1</sql>\nThis counts them.",
    ],
)
def test_an_answer_that_only_looks_like_markup_is_unchanged(answer):
    assert answer_in(answer) == answer


def test_reasoning_that_never_ends_is_no_answer():
    assert answer_in("<think>SELECT 1 FROM t might") == ""
