"""An accident costs only the question where it happens, by either route to a mark."""

import json
import subprocess
import sys
import zipfile

import psutil
import pytest

from course import batch
from course.engine import runner
from tests.course.support import encoded, laid_out, zipped

LIMIT = 5  # CPU seconds; no honest statement here needs a quarter of that
WHEN_TESTED = "    threshold = noise"  # the start of question 4, whose last test alone has k = 3


def test_loops_cost_only_their_own_tests_and_die_with_their_children(private, tmp_path):
    record = tmp_path / "processes"
    loop = (
        "# Your experiment\nimport os, subprocess, sys\n"
        "sleep = [sys.executable, '-c', 'import time; time.sleep(900)']\n"
        f"apart = False, not os.path.exists({str(record)!r})\n"
        "children = [subprocess.Popen(sleep, start_new_session=own).pid for own in apart]\n"
        f"with open({str(record)!r}, 'a') as file:\n"
        "    print(os.getpid(), *children, file=file)\n"
        "while True: print('still here')"
    )
    files = {
        "written.ipynb": private.completed("set1", ("# Your experiment\n...", loop)),
        "hidden.ipynb": private.completed(
            "set1", (WHEN_TESTED, f"    while k == 3: pass\n{WHEN_TESTED}")
        ),
    }
    folder = laid_out(tmp_path / "in", {name: encoded(file) for name, file in files.items()})
    rows = private.grade("set1", folder, tmp_path / "out", "--timeout", LIMIT)

    written, hidden = rows["written.ipynb"], rows["hidden.ipynb"]
    note = "q8: the cell that begins '# Your experiment' ran past the time limit of 5 s"
    assert written["total"] == "20" and note in written["notes"] and note in written["text"]
    assert (hidden["total"], hidden["q4 (max 5)"]) == ("18", "3")
    assert "q4: during a test, the code ran past the time limit" in hidden["text"]

    pids = [int(pid) for pid in record.read_text().split()]
    assert len(pids) == 6  # the second pass leaves out only the loop
    _, alive = psutil.wait_procs([psutil.Process(p) for p in pids if psutil.pid_exists(p)], 20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_slow_statement_keeps_its_points_if_the_notebook_ends_in_time(private, monkeypatch):
    monkeypatch.setattr(runner, "STEP_LIMIT", 0.1)
    slow = "def noise_thresholds", "__import__('time').sleep(2)\ndef noise_thresholds"
    with batch.unpacked(private.autograder("set1")) as autograder:
        outcome = autograder.run(private.completed("set1", slow).cells)
    assert (outcome.total, outcome.stops) == (20, [])


def test_too_much_memory_costs_only_its_own_statement(private, monkeypatch):
    monkeypatch.setattr(runner, "MAX_MEMORY", 5e8)
    greedy = "def noise_thresholds", "block = b'x' * 520_000_000\ndef noise_thresholds"
    with batch.unpacked(private.autograder("set1")) as autograder:
        outcome = autograder.run(private.completed("set1", greedy).cells)
    (stop,) = outcome.stops
    assert outcome.total == 20
    assert stop.startswith("q3: the cell that begins") and "more than 0.5 GB" in stop


def test_a_grader_that_cannot_start_gives_no_zero(private):
    with batch.unpacked(private.autograder("set1")) as autograder:
        (autograder.folder / "files" / "key.py").write_text("import not_installed")
        outcome = autograder.run(private.completed("set1").cells)
    assert "could not start" in outcome.failure and "not_installed" in outcome.failure
    assert outcome.points == {}


def by_otter(submission, autograder):
    """The route that Gradescope takes, from a folder where ``course`` cannot be imported."""
    script = (
        "import json, sys; sys.modules['rfc3987_syntax'] = None\n"
        "from otter.api import grade_submission\n"
        "results = grade_submission(*sys.argv[1:], quiet=True)\n"
        "points = {name: test.score for name, test in results.results.items()}\n"
        "print(json.dumps([points, results.summary(public_only=True)]))"
    )
    for _ in range(3):  # otter's kernel dies if another process takes its port
        arguments = [sys.executable, "-c", script, submission, autograder]
        done = subprocess.run(arguments, cwd=submission.parent, capture_output=True, text=True)
        if "before replying to kernel_info" not in done.stderr:
            break
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("copy", ["new", "released"])
def test_otter_and_the_grade_command_agree_on_a_renamed_file(copy, public, released, tmp_path):
    """Its last cell reuses a name. The new copy also crashes in a test, and asks for input."""
    if copy == "new":
        crash = f"    if k == 3:\n        import os; os.abort()\n{WHEN_TESTED}"
        asking = "def noise_thresholds", "name = input()\ndef noise_thresholds"
        notebook = public.completed("set1", (WHEN_TESTED, crash), asking)
    else:
        notebook = released.submitted("lastfirst_104212_88120038_set1-2.ipynb")
    content = encoded(notebook, "readings_needed = 12", at=len(notebook.cells))
    folder = laid_out(tmp_path / "in", {"renamed.ipynb": content})

    expected = {"q2": 4, "q3": 5, "q4": 3 if copy == "new" else 5, "q5": 6}
    points, shown = by_otter(folder / "renamed.ipynb", public.autograder("set1"))
    row = public.grade("set1", folder, tmp_path / "out")["renamed.ipynb"]
    assert points == expected
    assert {q: int(row[h]) for q in expected for h in row if h.startswith(f"{q} (")} == expected
    for feedback in (shown, row["text"]):
        assert ("q4: during a test, the code ended or crashed" in feedback) == (copy == "new")
        assert ("q3: the cell that begins 'name = input()'" in feedback) == (copy == "new")


def test_by_otter_too_a_loop_or_too_much_memory_costs_only_its_question(public, tmp_path):
    with zipfile.ZipFile(public.autograder("set1")) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    engine = "files/esd_engine/runner.py"  # with lower limits, so as not to wait five minutes
    for old, new in [("TIMEOUT = 300", f"TIMEOUT = {LIMIT}"), ("MEMORY = 4e9", "MEMORY = 5e8")]:
        assert files[engine].count(old.encode()) == 1
        files[engine] = files[engine].replace(old.encode(), new.encode())
    notebook = public.completed(
        "set1",
        (
            WHEN_TESTED,
            f"    hoard = []\n    while k == 3: hoard.append(b'x' * 10**6)\n{WHEN_TESTED}",
        ),
        ("# Your experiment\n...", "# Your experiment\nwhile True: pass"),
    )
    laid_out(tmp_path, {"autograder.zip": zipped(files), "set1 (1).ipynb": encoded(notebook)})
    points, shown = by_otter(tmp_path / "set1 (1).ipynb", tmp_path / "autograder.zip")
    assert points == {"q2": 4, "q3": 5, "q4": 3, "q5": 6}
    assert "q4: during a test, the code used more than 0.5 GB" in shown
    assert "q8: the cell that begins '# Your experiment' ran past the time limit" in shown
