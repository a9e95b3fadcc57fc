"""The marked sheet: what finish accepts and refuses, and what a regrade keeps."""

import os
import shutil
import signal
import sys

import pandas as pd
import pytest

from course.__main__ import main
from tests.course.support import (
    HAND,
    WRONG_TAIL,
    answered,
    encoded,
    laid_out,
    rows_of,
    save,
    snapshot,
    start,
)

ADA, BO, TOTAL = "ada_1_11_set1.ipynb", "bo_2_12_set1.ipynb", "autograded total (max 20)"


class Marked:
    """Ada has 20 + 14 points, and Bo 6 + 14."""

    def __init__(self, course, folder):
        self.course, self.folder = course, folder
        self.out, self.sheet = folder / "out", folder / "out" / "grades.csv"

    def edit(self, number, cells):
        rows = rows_of(self.sheet)
        rows += [{}] * (number - 1 - len(rows))
        rows[number - 2].update(cells)
        save(self.sheet, rows)

    def update(self, source, *options):
        return self.course.grade("set1", self.folder / source, self.out, "--update", *options)

    def totals(self, *options):
        assert main(["finish", str(self.out), *map(str, options)]) == 0
        return {r["student"]: r["total (max 40)"] for r in rows_of(self.out / "final/totals.csv")}


@pytest.fixture(scope="module")
def original(private, tmp_path_factory):
    marked = Marked(private, tmp_path_factory.mktemp("marked"))
    solved, flawed = private.completed("set1"), private.completed("set1", WRONG_TAIL)
    files = {ADA: encoded(answered(solved, "A proof.")), BO: encoded(flawed)}
    private.grade("set1", laid_out(marked.folder / "in", files), marked.out)
    for number in (2, 3):
        marked.edit(number, dict(zip(HAND, ["5", "4.5", "3", "1.5"], strict=True)))
    return marked


@pytest.fixture
def marked(original, tmp_path):
    return Marked(original.course, shutil.copytree(original.folder, tmp_path / "copy"))


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".5", ",5"), "cp1252"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (
            lambda text: (
                text.replace("4.5", '"4,50"').replace("1.5", "1.5E+00").replace("\n", "\r")
            ),
            "utf-8",
        ),
        (lambda text: "sep=;\n" + text.replace(",", ";"), "utf-8"),
        (lambda text: "Set 1, autumn\n\n" + text + ",,,\n\n", "utf-8"),
        (lambda text: text.upper(), "utf-8"),
        (
            lambda text: "".join(line.rpartition(",")[0] + "\n" for line in text.split("\n")),
            "utf-8",
        ),
    ],
    ids=["German", "Unicode text", "old Mac", "sep line", "title", "capitals", "no record column"],
)
def test_other_ways_of_saving_give_the_same_totals(marked, change, encoding):
    marked.sheet.write_bytes(change(marked.sheet.read_text("utf-8-sig")).encode(encoding))
    assert marked.totals() == {"ada": "34", "bo": "20"}


@pytest.mark.parametrize(
    ("number", "cells", "message"),
    [
        (3, {HAND[0]: "5.5"}, "row 3 (bo): q1 is 5.5, above its maximum of 5"),
        (3, {HAND[1]: ""}, "row 3 (bo): q6 has no mark"),
        (2, {HAND[1]: "04. Mai"}, "row 2 (ada): q6 is '04. Mai', which is not a number"),
        (2, {HAND[1]: "nan"}, "row 2 (ada): q6 is 'nan', which is not a number"),
        (2, {HAND[2]: "-1"}, "row 2 (ada): q7 is -1, below 0"),
        (3, {TOTAL: "10"}, "row 3 (bo): the autograded total is 10, but its questions add up to 6"),
        (2, {"adjustment": "7"}, "row 2 (ada): the adjustment of 7 puts the total outside 0 to 40"),
        (2, {"comment": "#NAME?"}, "row 2 (ada): the spreadsheet took a comment for a formula"),
        (2, {"id": "2"}, "row 2 (ada): unknown student"),
        (2, {"student": "Eve"}, "row 2 (Eve): unknown student"),
        (4, {"student": "Eve", HAND[0]: "3"}, "row 4 (Eve): unknown student"),
        (4, {"student": "ada", HAND[0]: "3"}, "row 4 (ada): this student also has marks in row 2"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_written(marked, capsys, number, cells, message):
    marked.edit(number, cells)
    assert main(["finish", str(marked.out)]) == 1
    assert message in capsys.readouterr().err
    assert not (marked.out / "final").exists()


def test_a_sheet_and_a_roster_that_went_through_pandas_keep_their_ids(marked):
    pd.read_csv(marked.sheet, dtype={"id": float}).to_csv(marked.sheet)
    roster = marked.folder / "roster.csv"
    roster.write_text(
        "Student ,ID ,Section ,HW 1 (9) \nPoints Possible,,,10\nAda,1.0,A,\nBo,2.0,A,"
    )
    assert marked.totals("--roster", roster, "--assignment", "HW 1") == {"Ada": "34", "Bo": "20"}
    imported = {row["ID"]: row["HW 1 (9)"] for row in rows_of(marked.out / "final/canvas.csv")}
    assert imported == {"": "10", "1": "8.5", "2": "5"}


def test_a_sheet_with_only_its_headings_leaves_the_last_totals(marked, capsys):
    marked.totals()
    before = snapshot(marked.out / "final")
    marked.sheet.write_bytes(marked.sheet.read_bytes().splitlines()[0])
    assert main(["finish", str(marked.out)]) == 1
    assert "has no students in it" in capsys.readouterr().err
    assert snapshot(marked.out / "final") == before


def test_marks_left_in_a_workbook_are_not_passed_over(marked, capsys):
    (marked.out / "grades.xlsx").write_bytes(b"PK")
    os.utime(marked.sheet, (0, 0))
    assert main(["finish", str(marked.out)]) == 1
    assert "grades.xlsx is newer" in capsys.readouterr().err


def test_absent_students_are_blank_unless_zero_is_asked_for(marked, capsys):
    roster = marked.folder / "roster.csv"
    roster.write_text("Student,ID,Section,HW 1 (9)\nPoints Possible,,,10\nAda,1,A,\n=Cy,3,A,\n")
    assert marked.totals("--roster", roster) == {"Ada": "34", "bo": "20", "'=Cy": ""}
    assert "Not on the roster: bo" in capsys.readouterr().out
    assert marked.totals("--missing-as-zero", "--assignment", "hw 1")["'=Cy"] == "0"
    imported = {row["ID"]: row["HW 1 (9)"] for row in rows_of(marked.out / "final/canvas.csv")}
    assert imported == {"": "10", "1": "8.5", "2": "5", "3": "0"}


def test_a_late_file_replaces_only_its_students_autograded_points(marked, capsys):
    marked.edit(3, {"q3 (max 5)": "2", TOTAL: "8", "notes": "see me", "q1 comment": "Neat."})
    ada = rows_of(marked.sheet)[0]
    late = "bo_LATE_2_13_set1.ipynb"
    shutil.copy(marked.folder / "in" / ADA, marked.folder / late)
    row = marked.update(late)[late]
    assert rows_of(marked.sheet)[0] == ada
    assert (row["late"], row["q3 (max 5)"], row[TOTAL]) == ("yes", "2", "17")
    assert row["notes"].startswith("see me | a new file has replaced the answers to q1;")
    assert "your mark '2' for q3 (max 5) is kept; the grader now gives 5" in capsys.readouterr().out
    assert rows_of(marked.out / "backups/grades-1.csv")[1][TOTAL] == "8"

    marked.update("in")  # the first download again, which must not bring back the first file
    assert marked.totals() == {"ada": "34", "bo": "31"}
    assert "Neat." in (marked.out / "final/feedback/bo 2.txt").read_text("utf-8")


def test_a_sheet_that_was_open_during_a_regrade_is_caught_and_mended(marked, capsys):
    stale = marked.sheet.read_bytes()
    shutil.copy(marked.folder / "in" / ADA, marked.folder / "Bo.ipynb")
    marked.update("Bo.ipynb")
    marked.sheet.write_bytes(stale)
    assert main(["finish", str(marked.out)]) == 1
    assert "row 3 (bo): it is older than the student's last regrade" in capsys.readouterr().err
    marked.update("Bo.ipynb")
    assert marked.totals() == {"ada": "34", "bo": "34"}


def test_a_broken_or_unowned_late_file_changes_no_mark(marked, capsys):
    laid_out(marked.folder, {"ada_1_20_set1.ipynb": b"", "set1.ipynb": b""})
    marked.update("ada_1_20_set1.ipynb")
    assert f"the result for {ADA} is kept" in capsys.readouterr().out
    arguments = [marked.course.autograder("set1"), marked.folder / "set1.ipynb"]
    assert main(["grade", *map(str, arguments), "--update", "--out", str(marked.out)]) == 1
    assert "with --student" in capsys.readouterr().err
    assert marked.totals() == {"ada": "34", "bo": "20"}


def test_the_roster_of_another_class_is_refused(marked, capsys):
    (marked.folder / "roster.csv").write_text("Student,ID,Section\nEve,9,A\n")
    arguments = [marked.course.autograder("set1"), marked.folder / "in", "--out", marked.out]
    arguments += ["--update", "--roster", marked.folder / "roster.csv"]
    assert main(["grade", *map(str, arguments)]) == 1
    assert "none of these students is in roster.csv" in capsys.readouterr().err


def test_another_sets_autograder_cannot_update_these_grades(marked, capsys):
    before = snapshot(marked.out)
    arguments = [marked.course.autograder("set2"), marked.folder / "in", "--out", marked.out]
    assert main(["grade", *map(str, arguments), "--update"]) == 1
    assert "holds grades for set1" in capsys.readouterr().err
    assert snapshot(marked.out) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a signal that can be caught")
def test_an_interrupted_run_goes_on_where_it_stopped(private, tmp_path, capsys):
    gate = tmp_path / "gate"
    waiting = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.1)"
    files = {
        ADA: encoded(private.completed("set1")),
        BO: encoded(private.completed("set1"), waiting),
    }
    arguments = private.autograder("set1"), laid_out(tmp_path / "in", files), "--out", "out"
    with start("grade", *arguments, "--jobs", 1, "--timeout", 300, cwd=tmp_path) as process:
        next(line for line in process.stdout if line.startswith("[1/2]"))
        process.send_signal(signal.SIGTERM)
        assert "repeat the command" in process.stdout.read()
    gate.touch()
    rows = private.grade("set1", tmp_path / "in", tmp_path / "out")
    assert [row["total"] for row in rows.values()] == ["20", "20"]
    assert f"1 of 2 notebooks have been run already.\n[1/1] {BO}" in capsys.readouterr().out
