"""How checks are run and printed."""

import asyncio

from bot.adapters.adapter import Diagnosis
from bot.cli.doctor.checkup import DoctorCheck, Printer, run_checks
from core.types.errors import Redactor, SourceUnavailable

SECRET = "s3cret/" + "x" * 400


def saying(*findings, then=None):
    async def check():
        for finding in findings:
            yield finding
        if then:
            await then()

    return check


def raising(error):
    async def fail():
        raise error

    return fail


async def test_warnings_alone_give_status_0(doctor):
    report = await doctor()
    assert report.status == 0
    assert report.under("Source shop") == [
        "ok It answers, with 2 tables.",
        "ok The file is opened read-only.",
    ]
    assert report.under("Model")[0].startswith("warning No model is set up")
    assert report.text.endswith("\n\n0 failures, 1 warning.\n")


async def test_checks_run_side_by_side_and_print_in_order(capsys):
    meeting = asyncio.Barrier(2)
    checks = [
        DoctorCheck(name, saying(Diagnosis("ok", "Up."), then=meeting.wait), 5) for name in "AB"
    ]
    assert await run_checks(checks, Printer(Redactor())) == 0
    assert capsys.readouterr().out == "A\n  ok       Up.\nB\n  ok       Up.\n\nAll is well.\n"


async def test_no_failure_hides_another_or_what_was_found_before_it(capsys):
    up = Diagnosis("ok", "Up.")
    checks = [
        DoctorCheck("Hangs", saying(up, then=asyncio.Event().wait), 0.05),
        DoctorCheck("Breaks", saying(up, then=raising(ValueError(f"bad {SECRET}")))),
        DoctorCheck("Down", saying(then=raising(SourceUnavailable(f"No {SECRET}. Mend it.")))),
        DoctorCheck("Sound", saying(up)),
    ]
    assert await run_checks(checks, Printer(Redactor([SECRET]))) == 1
    printed = capsys.readouterr().out
    assert "Hangs\n  ok       Up.\n  failed   There was no answer within 0.05 s." in printed
    assert "Breaks\n  ok       Up.\n  failed   The check broke off (ValueError: bad ***)" in printed
    assert "Down\n  failed   No ***. Mend it.\nSound\n  ok       Up.\n\n3 failures," in printed


def test_a_name_from_a_server_stays_text_on_its_line(capsys):
    name = "[red]:smile:\x1b[2J\n  ok"
    Printer(Redactor()).finding(Diagnosis("note", name, (name,)))
    shown = "[red]:smile:\\x1b[2J   ok"
    assert capsys.readouterr().out == f"  note     {shown}\n             {shown}\n"


def test_a_terminal_wraps_prose_and_never_a_line_to_copy(capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "COLUMNS": "40", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    statement = "GRANT SELECT, SHOW VIEW ON shop.* TO threadquery_reader;"
    Printer(Redactor()).finding(Diagnosis("warning", "word " * 12, (statement,)))
    _, second, last = capsys.readouterr().out.splitlines()
    assert second == " " * 11 + "word word word word word word"
    assert statement in last
