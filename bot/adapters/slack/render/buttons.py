"""Buttons and their dialogs. Each holds all that its press needs, and so outlasts a restart."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from bot.adapters.slack.render.text import Block, plain
from bot.render.captions import DIALOGS, LABELS
from core.types.request import Action, Press
from core.types.text import printable, shorten

DIALOG_ID = "dialog"
ACTION_IDS = re.compile(rf"^(?:choice:\d+|feedback|{'|'.join(LABELS)})$")
# A label may have 75 characters, but Slack's clients show about this many.
_LABEL_CHARACTERS = 30
_BUTTONS_IN_A_BLOCK = 25
_INPUT = "typed"


def reply_buttons(actions: Sequence[Action], run_id: str) -> tuple[Block, ...]:
    labelled = [action for action in dict.fromkeys(actions) if run_id and action in LABELS]
    buttons = {action: _button(LABELS[action], action, run_id) for action in labelled}
    if "delete" in buttons:
        buttons["delete"]["confirm"] = {
            "title": plain("Delete this reply?"),
            "text": plain("Its messages and files are deleted for everyone."),
            "confirm": plain("Delete"),
            "deny": plain("Keep"),
            "style": "danger",
        }
    return _blocks(list(buttons.values()))


def with_feedback_buttons(actions: Sequence[Action], run_id: str) -> tuple[Block, ...]:
    """With Slack's own pair in place of 👍 and 👎. Empty unless the reply has both."""
    if not (run_id and {"good", "bad"} <= set(actions)):
        return ()
    pair = {
        "type": "feedback_buttons",
        "action_id": "feedback",
        "positive_button": {"text": plain("Good answer"), "value": f"good:{run_id}"},
        "negative_button": {"text": plain("Bad answer"), "value": f"bad:{run_id}"},
    }
    others = [action for action in actions if action not in ("good", "bad")]
    return ({"type": "context_actions", "elements": [pair]}, *reply_buttons(others, run_id))


def choice_buttons(labels: Mapping[int, str], run_id: str) -> tuple[Block, ...]:
    return _blocks([_button(label, f"choice:{n}", run_id) for n, label in labels.items()])


def fits_a_button(option: str) -> bool:
    return bool(option) and _label(option) == option


def pressed(button: Mapping[str, Any]) -> Press:
    if button["action_id"] == "feedback":
        action, _, run_id = button["value"].partition(":")
        return Press(cast(Action, action), run_id)
    action, _, number = button["action_id"].partition(":")
    return Press(cast(Action, action), button["value"], number)


def dialog(action: Action, carried: str) -> Block:
    wording = DIALOGS[action]
    field = {
        "type": "plain_text_input",
        "action_id": _INPUT,
        "multiline": action == "bad",
        "placeholder": plain(wording.example),
    }
    return {
        "type": "modal",
        "callback_id": DIALOG_ID,
        "private_metadata": carried,
        "title": plain(wording.title),
        "submit": plain("Send"),
        "close": plain("Cancel"),
        "blocks": [
            {
                "type": "input",
                "block_id": _INPUT,
                "label": plain(wording.label),
                "optional": not wording.required,
                "element": field,
            }
        ],
    }


def dialog_text(view: Mapping[str, Any]) -> str:
    return str(view["state"]["values"][_INPUT][_INPUT].get("value") or "").strip()


def _label(text: str) -> str:
    return shorten(printable(text), _LABEL_CHARACTERS)


def _button(label: str, action_id: str, run_id: str) -> Block:
    return {"type": "button", "text": plain(_label(label)), "action_id": action_id, "value": run_id}


def _blocks(buttons: Sequence[Block]) -> tuple[Block, ...]:
    return tuple(
        {"type": "actions", "elements": buttons[start : start + _BUTTONS_IN_A_BLOCK]}
        for start in range(0, len(buttons), _BUTTONS_IN_A_BLOCK)
    )
