"""Estimates of the label noise."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import esd_tutorial as et


def distances(X):
    return cdist(*[StandardScaler().fit_transform(X)] * 2).round(9)


def test_linear_equals_least_squares_whatever_the_columns(rng):
    X, y = rng.normal(size=(30, 3)), rng.normal(size=(30, 2))
    residual = y - LinearRegression().fit(X, y).predict(X)
    awkward = np.c_[X * [1e-20, 1, 1e20], X[:, 1], np.full(30, 0.1)]
    for design in X, awkward:
        found = et.estimate_noise(design, y, method="linear")
        assert found.dof == 2 * 26
        assert found.label_noise_var == pytest.approx(np.sum(residual**2) / 52)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_neighbours_equals_brute_force(rng, scale, shift):
    X, y = rng.normal(size=(40, 20)), rng.normal(size=40)
    differences = np.eye(40) - np.eye(40)[np.argsort(distances(X))[:, 1]]
    form = differences.T @ differences / 80
    found = et.estimate_noise(scale * X + shift, y, method="neighbours")
    assert found.label_noise_var == pytest.approx(y @ form @ y)
    assert found.dof == pytest.approx(np.trace(form) ** 2 / np.sum(form**2))


def test_the_units_of_a_column_do_not_matter(rng):
    X = load_wine().data
    y = rng.normal(X[:, 0] / X[:, 0].std(), 0.3)
    found = [et.estimate_noise(X * units, y) for units in (1, 10 ** rng.uniform(-9, 9, 13))]
    assert found[0].label_noise_var == pytest.approx(found[1].label_noise_var)
    assert found[0].label_noise_var == pytest.approx(0.09, rel=0.2)


def test_a_repeated_input_is_not_its_own_neighbour():
    assert et.estimate_noise([[0], [0], [5], [5]], [0, 2, 7, 9]).label_noise_var == 2


@pytest.mark.parametrize("method", ["linear", "neighbours"])
def test_both_methods_agree_on_the_diabetes_data(method):
    X, y = load_diabetes(return_X_y=True)
    found = et.estimate_noise(X, y / y.std(), method=method)
    assert found.label_noise_var == pytest.approx(0.495, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_tied_neighbours_are_averaged_in_any_order_of_rows_and_columns(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (50, 3)), rng.normal(size=(50, 2))
    distance = distances(X) + np.diag(np.full(50, np.inf))
    weights = distance == distance.min(axis=1, keepdims=True)
    links = weights / weights.sum(axis=1, keepdims=True)
    form = (np.diag((links + links.T).sum(axis=1)) - links - links.T) / 100
    for rows, columns in (np.arange(50), [0, 1, 2]), (np.argsort(y[:, 0]), [2, 0, 1]):
        found = et.estimate_noise(X[rows][:, columns], y[rows], method="neighbours")
        assert found.label_noise_var == pytest.approx(np.trace(y.T @ form @ y) / 2)
        assert found.dof == pytest.approx(2 * np.trace(form) ** 2 / np.sum(form**2))


@pytest.mark.parametrize("method", ["neighbours", "replicates"])
def test_three_levels_sorted_by_label(rng, method):
    x = np.repeat([0, 1, 2], 200)
    y = x + rng.normal(size=600)
    found = et.estimate_noise(x[np.argsort(y), None], np.sort(y), method=method)
    assert found.label_noise_var == pytest.approx(1, abs=0.15)


def test_replicates_equal_the_analysis_of_variance(rng):
    X, y = rng.integers(0, 5, (30, 2)), rng.normal(size=30)
    groups = np.unique(X @ [5, 1], return_inverse=True)[1]
    _, (squares,), rank, _ = np.linalg.lstsq(np.eye(groups.max() + 1)[groups], y)
    found = et.estimate_noise(X, y, method="replicates")
    assert (found.label_noise_var, found.dof) == (pytest.approx(squares / (30 - rank)), 30 - rank)
    with pytest.raises(ValueError, match="no identical rows; label some inputs twice"):
        et.estimate_noise(np.eye(30), y, method="replicates")


def test_the_default_suits_a_linear_target_and_a_wavy_one(rng):
    X, noise = rng.normal(size=(400, 10)), rng.normal(0, 0.3, 400)
    for inputs, target in (X, X.sum(axis=1)), (X[:, :1], np.sin(4 * X[:, 0])):
        found = et.estimate_noise(inputs, target + noise)
        assert found.label_noise_var == pytest.approx(0.09, rel=0.25)


@pytest.mark.parametrize("p", [60, 85])
def test_a_linear_signal_in_many_columns_is_not_taken_for_noise(rng, p):
    X = rng.normal(size=(100, p))
    y = rng.normal(X.sum(axis=1))
    residual = y - LinearRegression().fit(X, y).predict(X)
    assert et.estimate_noise(X, y).label_noise_var == pytest.approx(residual @ residual / (99 - p))
