"""Labels as people bring them get the right answer or a refusal, at every entry point."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import KernelCenterer, scale

import esd_tutorial as et
from tests.package.doors import DOORS, THIRDS, X, Y, at_every_door, same
from tests.package.references import ridge_by_refitting

pytestmark = pytest.mark.filterwarnings("error")


@at_every_door
def test_no_result_depends_on_the_mean_of_the_labels(door):
    for y in Y, Y + 1e6, Y.astype(int):
        same(door(X, y), door(X, Y - Y.mean()))


class Column:
    """What a column of polars or pyarrow offers: the name of its type, and its values."""

    def __init__(self, values, **kind):
        self.values = values
        vars(self).update(kind)

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values, dtype)

    def __len__(self):
        return len(self.values)


@at_every_door
def test_classes_are_one_hot_columns_in_any_container(door):
    names = np.array(["low", "mid", "top"], object)[THIRDS]
    expected = door(X, np.eye(3)[THIRDS])
    for y in (
        list(names),
        THIRDS.astype(str),
        pd.DataFrame(names),
        pd.Series(5 - THIRDS, dtype="category"),
        Column(names, dtype="String"),
        Column(THIRDS, type="dictionary<values=int64, indices=int32, ordered=0>"),
    ):
        same(door(X, y), expected)


def test_a_null_that_pyarrow_would_convert_to_a_class_is_refused():
    y = Column(list("abaa"), type="dictionary", to_pylist=lambda: ["a", "b", None, "a"])
    with pytest.raises(ValueError, match="no class at index 2"):
        et.compare_features({"X": np.eye(4)}, y)


@at_every_door
def test_integers_that_could_be_classes_are_refused(door):
    rare_last = np.r_[THIRDS[1:], 3]
    for y in THIRDS, rare_last, 10 * THIRDS + 100, THIRDS.tolist(), pd.Series(THIRDS, dtype=object):
        with pytest.raises(ValueError, match="str. for classes.*float. for quantities"):
            door(X, y)


def test_integers_that_cannot_be_misread_are_quantities(rng):
    x = rng.normal(size=(3000, 1))
    prices = np.round(1000 + 100 * rng.normal(x[:, 0]))  # most of them repeat
    for y in prices, 3.0 + 5 * (prices > 1000), np.argsort(np.argsort(prices)) * 1.0:
        same(DOORS["compare_features"](x, y.astype(int)), DOORS["compare_features"](x, y))
    with pytest.raises(ValueError, match="classes or quantities"):
        et.compare_features({"x": x}, rng.integers(0, 2000, 3000))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None, "a"], "no class at index 2"),
        (pd.Series(["a", "b", "a", pd.NA], dtype="string"), "no class at index 3"),
        (["a"] * 4, "two or more classes"),
        (["0.1", "0.2", "0.3", "0.4"], "astype.float."),
        ([0.1] * 4, "constant"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        et.compare_features({"X": np.eye(4)}, y)


@pytest.mark.parametrize("stray", ["?", "<0.1", "n/a", ""])
def test_a_stray_word_does_not_turn_a_quantity_into_classes(stray):
    y = [stray, *(Y[1:] / 100 - 1).round(1).astype(str)]
    with pytest.raises(ValueError, match="numbers, except for.*quantities.*classes"):
        et.compare_features({"X": X}, y)
    assert et.compare_features({"X": X}, np.array(["1", "2", "3+"])[THIRDS]).outputs == 3


def test_a_true_noise_level_is_accepted_when_the_sample_missed_its_tail(rng):
    draws = rng.lognormal(size=(30, 150))
    quiet = draws[draws.var(axis=1).argsort()[2]]
    level = (np.e - 1) * np.e
    assert quiet.var() < level / 2
    assert et.compare_features({"X": X[:, :1]}, X[:, 0] + quiet, level)["X"].low == 1


def test_every_column_of_the_table_is_on_one_scale(rng):
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.3, 150)
    one, two = (et.compare_features({"X": X}, labels, 0.09)["X"] for labels in (y, np.c_[y, -y]))
    assert (two.outside_span, two.loo_error) == pytest.approx((one.outside_span, one.loo_error))
    assert one.outside_span < one.loo_error


def test_shuffled_labels_are_no_better_than_their_mean(rng):
    y = rng.permutation(Y)
    table = et.compare_features({"X": X}, y)
    assert table["X"].loo_error == pytest.approx(table.baseline_error, rel=0.03)
    assert table["X"].loo_error == pytest.approx(
        -RidgeCV(np.logspace(0, 7, 36)).fit(X, y).best_score_, rel=1e-3
    )


def test_rows_dropped_after_standardising_do_not_reveal_the_rest(rng):
    Z, y = scale(rng.normal(size=(100, 2000)))[5:], scale(rng.normal(size=100))[5:]
    table = et.compare_features({"Z": Z}, y)
    assert (table["Z"].loo_error, table.label_noise_var) == pytest.approx((1, 1), abs=0.1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_wide_table_with_pure_noise_labels(rng, dtype):
    X, y = scale(rng.normal(size=(60, 100))).astype(dtype), scale(rng.normal(size=60))
    grams = {k: pairwise_kernels(X, metric=k) for k in ["linear", "rbf", "laplacian", "cosine"]}
    grams["centred"] = KernelCenterer().fit_transform(grams["rbf"])
    for labels in y, y.round(3):
        for table in et.compare_kernels(grams, labels), et.compare_features({"X": X}, labels):
            assert table.label_noise_var == pytest.approx(1, abs=0.25)
            assert all(0.8 < row.loo_error < 1.04 and row.at_least <= 2 for row in table)
    K = grams["linear"].astype(float)
    refits = (ridge_by_refitting(K, y, x * np.trace(K), True) for x in np.logspace(-4, 3, 15))
    assert et.compare_kernels(grams, y)["linear"].loo_error == pytest.approx(min(refits), rel=0.01)


def test_penalties_reach_as_low_as_the_spectrum(rng):
    X = load_breast_cancer().data
    y = scale(X[:, 4]) + scale(X[:, 19]) + rng.normal(0, 0.3, len(X))
    Q = np.linalg.qr(np.c_[np.ones(len(X)), X])[0]
    least_squares = np.mean(((y - Q @ (Q.T @ y)) / (1 - np.sum(Q**2, axis=1))) ** 2)
    for table in et.compare_kernels({"X": X @ X.T}, y), et.compare_features({"X": X}, y):
        assert 0.09 < table["X"].loo_error <= 1.001 * least_squares


@pytest.mark.parametrize("y", [list("abab"), pd.Series([1, 2, 1, 2], dtype="category")])
def test_elsewhere_the_error_says_how_to_encode_classes(y):
    for read in et.from_gram, et.from_features, et.regression.pcr:
        with pytest.raises(TypeError, match="one-hot columns, or give compare_kernels"):
            read(np.eye(4), y, 1)


@pytest.mark.parametrize(
    "column",
    [list("abc"), [1, np.nan, 2], pd.array([1, None, 2], "Int64"), pd.date_range(0, periods=3)],
)
def test_the_error_names_the_column_and_the_recipe(column):
    X, y = (
        pd.DataFrame({"age": [1, 2, 3], "smokes": [True, False, True], "town": column}),
        [1, 2, 4],
    )
    for read in (
        lambda X: et.estimate_noise(X, y),
        lambda X: et.from_features(X, y, 1),
        lambda X: et.compare_features({"table": X}, y),
        lambda X: et.from_design(X, np.ones(X.shape[1]), 1),
        lambda X: et.regression.pcr(X, y),
    ):
        read(X.drop(columns="town"))
        for form, name in (X, "'town'"), (X.to_numpy(), "2"):
            with pytest.raises((TypeError, ValueError), match=f"column {name} of .*chapter 12"):
                read(form)


@pytest.mark.parametrize("form", ["{} mm", "${}", "{}%", "{:,}"])
def test_quantities_written_as_text_are_refused_unless_declared_classes(rng, form):
    text = pd.Series(1000 + rng.integers(30, size=len(X))).map(form.format)
    with pytest.raises(ValueError, match="looks like quantities.*Convert it to floats"):
        et.compare_features({"X": X}, text)
    for classes in text.astype("category"), np.asarray(text, str):
        assert et.compare_features({"X": X}, classes).outputs == text.nunique()


def test_many_class_codes_with_gaps_are_refused(rng):
    codes = rng.choice(1000, 120, replace=False).repeat(5)
    with pytest.raises(ValueError, match="could be classes or quantities"):
        et.compare_features({"X": rng.normal(size=(600, 3))}, codes)
