import errno
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from core.sources.result import RowCollector
from core.types.options import Limits
from core.types.reply import Overflow


def collect(rows, /, overflow=True, **limits):
    collector = RowCollector(Limits(**limits), overflow=overflow)
    all(map(collector.add, rows))
    return collector.result(["value"])


def test_cells_come_back_from_disk_as_they_were():
    moment = datetime(2024, 3, 31, 3, tzinfo=ZoneInfo("Europe/Paris"))
    row = (None, True, 2**70, 0.1 + 0.2, Decimal("0.30"), "\ud800\0", date.min, time(1), moment)
    rows = [row, ([1, {"a": Decimal("1.0")}],)]
    assert repr(list(Overflow(rows))) == repr(rows)


def test_readers_do_not_disturb_each_other():
    rows = [(n,) for n in range(5000)]
    overflow = collect(rows, rows=1).overflow
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(list, [overflow] * 8)) == [rows[1:]] * 8
    assert all(first == second for first, second in zip(overflow, overflow, strict=True))


def test_the_file_has_no_name_and_goes_with_its_result():
    result = collect([(1,), (2,)], rows=1)
    file = result.overflow._file
    assert os.fstat(file.fileno()).st_nlink == 0
    del result
    assert file.closed


@pytest.mark.parametrize(
    ("limits", "in_memory", "in_all", "cap"),
    [
        ({}, 10, 10, None),
        ({"rows": 3, "export_rows": 10}, 3, 10, None),
        ({"rows": 3, "export_rows": 9}, 3, 9, "export_rows"),
        ({"rows": 3, "export_rows": 3}, 3, 3, "export_rows"),
        ({"rows": 3, "export_rows": 2}, 3, 3, "rows"),
        ({"result_bytes": 9, "export_bytes": 40}, 2, 10, None),
        ({"result_bytes": 9, "export_bytes": 39}, 2, 9, "export_bytes"),
        ({"result_bytes": 9, "export_bytes": 1}, 2, 2, "result_bytes"),
        ({"result_bytes": 3}, 0, 0, "result_bytes"),
        ({"rows": 3, "overflow": False}, 3, 3, "rows"),
        ({"result_bytes": 9, "overflow": False}, 2, 2, "result_bytes"),
    ],
)
def test_the_cap_that_applied_is_named(limits, in_memory, in_all, cap):
    result = collect([("four",)] * 10, **limits)
    assert (len(result.rows), result.row_count, result.cap) == (in_memory, in_all, cap)
    assert (result.truncated, result.cut_off) == (in_memory < 10, in_all < 10)


def test_a_short_row_does_not_overtake_a_long_one():
    result = collect([("a",), ("b" * 30,), ("c",)], result_bytes=5, cell_characters=9)
    assert (result.rows, list(result.overflow)) == ((("a",),), [("bbbbbbbbb…",), ("c",)])
    assert result.shortened


@pytest.mark.parametrize("batches", [0, 1, 2])
def test_a_full_disk_cuts_the_result_off(monkeypatch, batches):
    extend = Overflow.extend

    def extend_until_full(overflow, batch):
        if len(overflow) >= batches * 500:
            raise OSError(errno.ENOSPC, "No space left on device")
        extend(overflow, batch)

    monkeypatch.setattr(Overflow, "extend", extend_until_full)
    rows = [(n,) for n in range(1200)]
    result = collect(rows, rows=1)
    assert [*result.rows, *(result.overflow or ())] == rows[: 1 + batches * 500]
    assert (result.cut_off, result.cap) == (True, "disk")
