import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID

import pytest

from core.types.cells import to_cell, to_json, to_text


@pytest.mark.parametrize(
    ("value", "text", "stored"),
    [
        (Decimal("0.30"), "0.30", "0.30"),
        (Decimal("1E+3"), "1000", "1000"),
        (0.1 + 0.2, "0.3", 0.1 + 0.2),
        (float("nan"), "nan", "nan"),
        (2**70, str(2**70), 2**70),
        (True, "true", True),
        (None, "NULL", None),
        (date(2026, 3, 1), "2026-03-01", "2026-03-01"),
        (
            datetime(2026, 3, 1, 9, tzinfo=UTC),
            "2026-03-01 09:00:00+00:00",
            "2026-03-01T09:00:00+00:00",
        ),
        (time(9, 30), "09:30:00", "09:30:00"),
        (timedelta(hours=-26, minutes=-5), "-26:05:00", "-26:05:00"),
        (b"\x01\xff", "0x01ff", "0x01ff"),
        (memoryview(bytes(4000)), "[4,000 bytes]", "[4,000 bytes]"),
        (UUID(int=1), str(UUID(int=1)), str(UUID(int=1))),
        (ip_address("127.0.0.1"), "127.0.0.1", "127.0.0.1"),
        ({"b", "a"}, '["a", "b"]', ["a", "b"]),
        ({"é": (Decimal("1.50"),)}, '{"é": [1.50]}', {"é": ["1.50"]}),
        ({"v": [0.5] * 768}, '{"v": "[768 numbers]"}', {"v": "[768 numbers]"}),
        ([0.5] * 768, "[768 numbers]", "[768 numbers]"),
    ],
)
def test_a_driver_value_can_be_shown_and_stored(value, text, stored):
    cell = to_cell(value)
    assert to_text(cell) == text
    assert json.loads(json.dumps(to_json(cell), allow_nan=False)) == stored
