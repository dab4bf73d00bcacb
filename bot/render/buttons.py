"""The words on buttons, and in the dialogs that two of them open."""

from dataclasses import dataclass

from core.request import Action

LABELS: dict[Action, str] = {
    "steps": "Steps",
    "chart": "Chart",
    "csv": "CSV",
    "good": "👍",
    "bad": "👎",
    "schedule": "Schedule",
    "delete": "Delete",
}


@dataclass(frozen=True)
class Dialog:
    title: str
    label: str
    example: str
    required: bool


DIALOGS: dict[Action, Dialog] = {
    "bad": Dialog(
        "What was wrong?",
        "The right query, or a note for an admin",
        "Revenue should leave out refunds",
        required=False,
    ),
    "schedule": Dialog(
        "Schedule this answer", "When should I post it here?", "weekdays at 9:00", required=True
    ),
}
