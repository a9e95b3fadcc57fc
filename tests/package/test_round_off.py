"""Where round-off has destroyed an answer, no single number comes back."""

import mpmath
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.preprocessing import KernelCenterer, scale

import esd_tutorial as et

pytestmark = pytest.mark.filterwarnings("error")
WINE = load_wine().data
DIGITS, DIGIT = (part[:300] for part in load_digits(return_X_y=True))
PARITY = scale(DIGIT % 2)


@pytest.mark.parametrize(
    "pixels", [DIGITS, DIGITS / 16, scale(DIGITS)], ids=["raw", "unit", "scaled"]
)
@pytest.mark.parametrize("metric", ["rbf", "cosine"])
def test_a_kernel_centred_in_float32(metric, pixels):
    single, double = (
        KernelCenterer().fit_transform(pairwise_kernels(pixels.astype(dtype), metric=metric))
        for dtype in (np.float32, np.float64)
    )
    found, truth = (et.from_gram(K, PARITY, 0.25).esd() for K in (single, double))
    assert found == pytest.approx(truth, rel=0.03)
    table = et.compare_kernels({"single": single, "double": double}, PARITY)
    assert table["single"].loo_error == pytest.approx(table["double"].loo_error, rel=0.02)


@pytest.mark.parametrize("column", [0, 7, 12])
@pytest.mark.parametrize("noise", [1e-3, 0.1])
def test_raw_wine_in_low_precision(column, noise):
    f, single = scale(WINE[:, column]), WINE.astype(np.float32)
    truth = et.from_features(WINE, f, noise).esd()
    assert et.from_gram(WINE @ WINE.T, f, noise).esd() == truth
    low, high = et.from_gram(single @ single.T, f, noise).esd_range()
    assert low - 2 <= truth <= high + 2
    for rounded in single, WINE.astype(np.float16), torch.tensor(WINE).bfloat16():
        same_numbers = torch.as_tensor(rounded).double()
        assert (
            et.from_features(rounded, f, noise).esd()
            == et.from_features(same_numbers, f, noise).esd()
        )


@pytest.mark.parametrize("frequency", [12, 40])
def test_a_very_smooth_kernel_says_that_it_has_lost_directions(frequency):
    x = np.linspace(0, 1, 400)
    K, f = np.exp(-(np.subtract.outer(x, x) ** 2) / 2), np.sin(frequency * x)
    model = et.from_gram(K, f, 1e-4)
    low, high = model.esd_range()
    assert low == model.rank < high
    for direct in model.esd, model.oracle, lambda: et.pathwise_esd([K], f, 1e-4):
        with pytest.raises(ValueError, match=f"from {low} to {high}.*less smooth kernel"):
            direct()
    with pytest.raises(ValueError, match=f"only {low} directions of K_a"):
        et.tail_difference(K, np.eye(400), f, 30)
    table = et.compare_kernels({"K": K}, f + np.random.default_rng(0).normal(0, 0.01, 400), 1e-4)
    row = table["K"]
    assert row.estimate is None and row.low <= low + 1 and row.high >= high
    assert "? marks a figure lost in round-off" in repr(table)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("gamma", [0.003, 0.03, 0.3])
@pytest.mark.parametrize("p", [2, 3])
def test_so_does_one_whose_eigenvalues_fall_in_groups(rng, p, gamma, dtype):
    X = rng.uniform(size=(300, p))
    with pytest.raises(ValueError, match="round-off"):
        et.from_gram(rbf_kernel(X, gamma=gamma).astype(dtype), np.sin(25 * X[:, 0]), 1e-4).esd()


def test_the_same_kernel_is_right_and_silent_where_its_directions_suffice():
    x = np.linspace(0, 1, 20)
    with mpmath.workdps(80):
        K = mpmath.matrix([[mpmath.exp(-((mpmath.mpf(a) - b) ** 2) / 2) for a in x] for b in x])
        values, U = (np.array(part.tolist(), float) for part in mpmath.eigsy(K))
    for f in np.sin(3 * x), np.sin(6 * x):
        found = et.from_gram(np.array(K.tolist(), float), f, 1e-3).esd()
        assert found == et.esd(U.T @ f, values, 1e-3)


@pytest.mark.parametrize("unit", [1, 1e3, 1e9], ids=["s", "ms", "ns"])
@pytest.mark.parametrize("days", [1, 365])
def test_unix_times_beside_a_column_of_ones(unit, days):
    t = np.linspace(-1, 1, 500)
    X, f = np.c_[np.ones(500), unit * (1.7e9 + 43_200 * days * t)], 3 + t
    model = et.from_features(X, f, 0.01)
    assert (model.rank, model.esd()) == (2, 2)
    assert et.from_design(X, [1, 1], 0.01).rank == 2
    np.testing.assert_allclose(X @ et.regression.pcr(X, f).coef, f, rtol=1e-6)
    y = scale(f + np.sin(900 * t))
    best = RidgeCV([1e-9]).fit(t[:, None], y).best_score_
    assert et.compare_features({"X": X}, y)["X"].loo_error == pytest.approx(-best, rel=1e-3)


@pytest.mark.parametrize("rows", [np.s_[::2], np.s_[1::5], np.s_[1::6], np.s_[::7]])
def test_raw_columns_in_a_float32_gram_matrix_give_no_error_figure(rows):
    X, y = (part[rows] for part in load_breast_cancer(return_X_y=True))
    single = X.astype(np.float32) @ X.T.astype(np.float32)
    table = et.compare_kernels({"single": single, "cast": single.astype(float), "good": X @ X.T}, y)
    assert [np.isnan(row.loo_error) for row in table] == [True, True, False]
    with pytest.raises(ValueError, match="round-off; work in float64"):
        et.forecast_error(single, y, 2 * len(y))


def test_the_plateau_of_nystroem_features_is_round_off(rng):
    X = rng.uniform(-1.7, 1.7, (1500, 2))
    F = Nystroem(gamma=1 / 8, n_components=256, random_state=0).fit_transform(X)
    low, high = et.from_features(F, np.sin(7 * X[:, 0]) * np.cos(X[:, 1]), 0.09).esd_range()
    assert low < 114 < high  # the exact kernel's ESD, in high precision
    easy = np.sin(2 * X[:, 0])
    exact = et.from_gram(rbf_kernel(X[:600], gamma=1 / 8), easy[:600], 0.09).esd()
    assert et.from_features(F[:600], easy[:600], 0.09).esd() == pytest.approx(exact, abs=2)


def test_precision_is_judged_by_column(rng):
    F = (rng.normal(size=(400, 3)) @ rng.normal(size=(3, 256))).astype(np.float32)
    ids = np.arange(400)
    for table in np.c_[F, ids], pd.DataFrame(F).assign(id=ids), pd.DataFrame(F).assign(id=ids > 9):
        assert et.from_features(table, F[:, 0], 1).rank == 4
    assert et.from_features(np.c_[2**23 + ids % 2, np.ones(400)], ids, 1).rank == 2  # exact


def test_coefficients_lost_in_round_off_are_refused(rng):
    t = rng.normal(size=50)
    X = np.c_[t, t + 3e-13 * rng.normal(size=50), 1e15 * np.ones(50)]
    with pytest.raises(ValueError, match="coefficients are lost in round-off"):
        et.regression.pcr(X, rng.normal(size=50))


@pytest.mark.parametrize("case", ["a large column", "years, squared", "a smooth RBF"])
def test_float32_gives_no_figure_where_it_has_lost_what_the_target_needs(rng, case):
    u, v = rng.uniform(-1.7, 1.7, (2, 400))
    wide, years = np.c_[1e5 * np.exp(u), v], np.c_[2000 + 10 * v]
    K, f = {
        "a large column": (wide @ wide.T, v),
        "years, squared": ((1 + years @ years.T) ** 2, v),
        "a smooth RBF": (rbf_kernel(np.c_[u, v], gamma=0.1), np.sin(7 * u) * np.cos(v)),
    }[case]
    K, y = K.astype(np.float32), f + rng.normal(0, 0.1, 400)
    assert np.isnan(et.compare_kernels({"K": K}, y)["K"].loo_error)
    with pytest.raises(ValueError, match="round-off"):
        et.from_gram(K, f, 0.01).esd()
    with pytest.raises(ValueError, match="lost directions that ridge needs"):
        et.forecast_error(K, y, 400)
