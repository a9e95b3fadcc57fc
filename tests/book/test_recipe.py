"""Chapter 12's recipe, taken from the notebook itself, works on tables that it was not shown."""

import io

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import esd_tutorial as et
from tools.chapter_markup import BOOK

pytestmark = pytest.mark.slow
N = 160


@pytest.fixture(scope="module")
def prepare():
    notebook, names = nbformat.read(BOOK / "12-comparing-kernels.ipynb", 4), {}
    code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    while "prepare" not in names:
        exec(next(code), names)

    def from_csv(frame, target, **options):
        ids = ["id"] if "id" in frame else []
        saved = io.StringIO(frame.to_csv(index=False))
        return names["prepare"](pd.read_csv(saved), target, ids, **options)

    return from_csv


@pytest.fixture
def frame():
    """A label of variance about 2 that no line can fit, with noise of variance 0.01."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, N))
    return pd.DataFrame({"a": a, "b": b, "y": 50 + a**2 + rng.normal(0, 0.1, N)})


def every(step):
    return np.arange(N) % step == 0


def test_the_kernels_are_those_of_the_standardised_columns(prepare, frame):
    grams, y = prepare(frame, "y")
    rows = frame.loc[y.index]
    X = ((rows - rows.mean()) / rows.std(ddof=0))[["a", "b"]].to_numpy()
    h = np.median([np.linalg.norm(X[i] - X[j]) for i in range(N) for j in range(i)])
    np.testing.assert_allclose(grams["linear"], X @ X.T, atol=1e-4)
    np.testing.assert_allclose(grams["rbf"], rbf_kernel(X, gamma=1 / (2 * h**2)), atol=1e-4)
    np.testing.assert_allclose(y, rows["y"])


def as_dates(days, form):
    return (pd.Timestamp("2020") + pd.to_timedelta(1000 * days, "D")).dt.strftime(form)


SAME_TABLE = {
    "other units": lambda f: f.assign(a=1e7 + 1e6 * f.a, b=1e-9 * f.b),
    "dates and times": lambda f: f.assign(a=as_dates(f.a, "%Y-%m-%d %H:%M:%S")),
    "dates, day first": lambda f: f.assign(a=as_dates(f.a, "%d/%m/%Y")),
    "Unix times over an hour": lambda f: f.assign(a=1.7e9 + 600 * f.a),
    "times of one day": lambda f: f.assign(a=as_dates(f.a / 1e4, "%Y-%m-%d %H:%M:%S")),
    "times with a zone": lambda f: f.assign(a=as_dates(f.a, "%Y-%m-%dT%H:%M:%S+01:00")),
    "all-missing columns": lambda f: f.assign(c=np.nan),
    "constant columns": lambda f: f.assign(c=0.1, d="same", e="2020-01-31"),
    "an identifier": lambda f: f.assign(id=[f"row {i}" for i in range(N)]),
    "a row number": lambda f: f.assign(id=1000 + 3 * np.arange(N)),
}


@pytest.mark.parametrize("change", SAME_TABLE)
def test_another_form_of_the_same_table_gives_the_same_kernels(prepare, frame, change):
    (grams, y), (expected, labels) = prepare(SAME_TABLE[change](frame), "y"), prepare(frame, "y")
    np.testing.assert_allclose(list(grams.values()), list(expected.values()), atol=5e-3)
    np.testing.assert_allclose(y, labels)


CURVED = {
    "a quantity": lambda f: f,
    "prices": lambda f: f.assign(y=(1000 * f.y).astype(int)),
    "dates with gaps": lambda f: f.assign(a=as_dates(f.a, "%Y-%m-%d").mask(every(40))),
    "entered twice": lambda f: pd.concat([f, f]).assign(id=np.arange(2 * N)),
    "boolean labels": lambda f: f.assign(y=f.y > 50.5),
    "boolean labels with gaps": lambda f: f.assign(y=(f.y > 50.5).mask(every(9))),
    "named classes": lambda f: f.assign(y=np.where(f.y > 50.5, "far", "near")),
    "categories with gaps": lambda f: f.assign(y=pd.qcut(f.y, 2).mask(every(9))),
    "missing inputs": lambda f: f.assign(b=f.b.mask(every(4))),
    "infinite inputs": lambda f: f.assign(a=f.a.mask(every(80), np.inf)),
    "nullable booleans": lambda f: f.assign(b=(f.b > 0).astype("boolean").mask(every(4))),
    "mixed text": lambda f: f.assign(b=([1, "one", None, 2.5] * N)[:N]),
    "many categories": lambda f: f.assign(b=[f"town {i % 32}" for i in range(N)]),
}


@pytest.mark.parametrize("change", CURVED)
def test_it_finds_that_a_curved_target_needs_a_curved_kernel(prepare, frame, change):
    table = et.compare_kernels(*prepare(CURVED[change](frame), "y"))
    assert min(table["rbf"].loo_error, table["laplace"].loo_error) < table["linear"].loo_error / 2
    assert table["linear"].at_least > N / 8


@pytest.mark.parametrize("kind", [bool, int])
def test_two_flags_fit_their_exclusive_or_only_with_a_curved_kernel(prepare, frame, kind):
    flags = frame[["a", "b"]] > 0
    y = (flags.a ^ flags.b) + np.random.default_rng(1).normal(0, 0.1, N)
    table = et.compare_kernels(*prepare(flags.astype(kind).assign(y=y), "y"))
    assert table["rbf"].loo_error == pytest.approx(0.01, rel=0.4)
    assert table["linear"].outside_span == pytest.approx(0.25, rel=0.15)


def test_it_finds_nothing_in_a_wide_table_of_noise(prepare):
    wide = pd.DataFrame(np.random.default_rng(2).normal(size=(60, 100)))
    for row in et.compare_kernels(*prepare(wide, "0")):
        assert row.loo_error > 0.8 * wide[0].var() and row.at_least == 1


def test_a_long_table_is_sampled_with_its_own_labels(prepare, frame):
    grams, y = prepare(frame.assign(y=frame.a - frame.b), "y", max_rows=50)
    assert len(y) == 50
    assert et.from_gram(grams["linear"], y - y.mean(), 1e-6).esd() == 2


def test_a_rising_integer_column_is_a_predictor(prepare, frame):
    years = frame.assign(a=1900 + np.arange(N), y=np.arange(N) / 10 + frame.a / 2)
    linear = et.compare_kernels(*prepare(years, "y"))["linear"]
    assert linear.loo_error == pytest.approx(frame.a.var() / 4, rel=0.1)


UNREAD = {
    "thousands": lambda a: [f"{5000 + 1000 * v:,.0f}" for v in a],
    "dollars": lambda a: [f"${50 + 10 * v:.2f}" for v in a],
    "censored": lambda a: a.astype(object).mask(every(30), "<0.1"),
    "two-digit years": lambda a: as_dates(a, "%m/%d/%y"),
    "named months": lambda a: as_dates(a, "%d-%b-%y"),
}


@pytest.mark.parametrize("form", UNREAD)
def test_a_column_that_it_cannot_read_is_refused_by_name(prepare, frame, form):
    with pytest.raises(ValueError, match=r"\['a'\]: convert"):
        prepare(frame.assign(a=UNREAD[form](frame.a)), "y")


@pytest.mark.parametrize("first", [0, np.nan])
def test_class_numbers_are_not_taken_for_a_quantity(prepare, frame, first):
    with pytest.raises(ValueError, match="classes or quantities"):
        et.compare_kernels(*prepare(frame.assign(y=np.r_[first, np.arange(1, N) % 3]), "y"))
