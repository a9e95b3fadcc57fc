"""forecast_error against least squares, closed forms, and really training on more labels."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel

import esd_tutorial as et
from esd_tutorial.forecast import least_squares_errors

pytestmark = pytest.mark.filterwarnings("error")
N, SIZES = 160, [40, 80, 160, 320, 640]


@pytest.fixture
def problem():
    """A kernel on twice as many inputs as there are labels."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * N, 4))
    return rbf_kernel(X), (np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, 2 * N))[:N]


def test_every_cut_off_agrees_with_its_own_regression():
    rng = np.random.default_rng(0)
    directions, y, sizes = rng.normal(size=(30, 50)), rng.normal(size=(30, 2)), np.array([30, 77])
    found = least_squares_errors(directions, y, sizes)
    assert found.shape == (2, 20)
    for k in range(1, 21):
        sums = np.linalg.lstsq(np.c_[np.ones(30), directions[:, : k - 1]], y)[1]
        expected = sums.mean() / (30 - k) * (sizes - 1) / (sizes - k - 1)
        np.testing.assert_allclose(found[:, k - 1], expected)


def test_at_todays_size_it_is_the_leave_one_out_error(problem):
    K, y = problem
    values, U = np.linalg.eigh(K[:N, :N])
    peer = RidgeCV(np.logspace(-4, 2, 200)).fit(U * values**0.5, y)
    table = et.compare_kernels({"K": K[:N, :N]}, y)
    assert et.forecast_error(K, y, N) == pytest.approx([-peer.best_score_], rel=0.005)
    assert et.forecast_error(K, y, N) == pytest.approx([table["K"].loo_error])


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [N, 2 * N])
def test_it_follows_ridge_that_is_really_trained_on_more(inputs):
    rng, p = np.random.default_rng(0), 130
    scales = np.arange(1.0, p + 1) ** -0.7
    forecasts, errors = [], []
    for _ in range(8):
        X = rng.normal(size=(4 * N, p)) * scales
        y = X.sum(axis=1) + rng.normal(0, 0.5, 4 * N)
        forecasts.append(et.forecast_error(X[:inputs] @ X[:inputs].T, y[:N], SIZES))
        fits = [RidgeCV(np.logspace(-3, 2, 11)).fit(X[:size], y[:size]) for size in SIZES]
        errors.append(
            [0.25 + f.intercept_**2 + np.sum((scales * (f.coef_ - 1)) ** 2) for f in fits]
        )
    forecast, truth = np.mean(forecasts, axis=0), np.mean(errors, axis=0)
    np.testing.assert_allclose(forecast, truth, rtol=0.2)
    assert truth[-1] < 0.8 * truth[2]  # so that "no change" would have failed


def test_labels_that_are_all_noise_give_a_flat_curve(problem):
    rng = np.random.default_rng(1)
    found = [et.forecast_error(problem[0], rng.normal(size=N), [N, 4 * N]) for _ in range(20)]
    np.testing.assert_allclose(np.mean(found, axis=0), 1, rtol=0.1)


def test_it_never_rises_and_each_size_is_answered_alone(problem):
    found = et.forecast_error(*problem, SIZES)
    assert np.all(np.diff(found) < 0)
    assert list(found[::-1]) == pytest.approx(
        [et.forecast_error(*problem, s)[0] for s in SIZES[::-1]]
    )


def test_unlabelled_rows_change_the_future_and_not_the_present(problem):
    X = np.random.default_rng(0).normal(size=(2 * N, 150)) / np.arange(1, 151)
    K, y = X @ X.T, X[:N].sum(axis=1) + 0.1 * problem[1]
    wide, narrow = (et.forecast_error(G, y, [N, 4 * N]) for G in (K, K[:N, :N]))
    assert wide[0] == pytest.approx(narrow[0])
    assert 1e-3 < abs(np.log(wide[1] / narrow[1])) < 0.3


@pytest.mark.parametrize(
    "change",
    [
        lambda K, y: (K * 1e-30, y),
        lambda K, y: (K, y + 1e6),
        lambda K, y: (K, y[:, None]),
        lambda K, y: (K, np.c_[y, -y]),
        lambda K, y: (K.tolist(), y.tolist()),
        lambda K, y: (pd.DataFrame(K), pd.Series(y)),
        lambda K, y: (K, y.astype(np.float32)),
        lambda K, y: (torch.tensor(K, requires_grad=True), torch.tensor(y)),
    ],
)
def test_the_same_problem_in_another_form(problem, change):
    expected = et.forecast_error(*problem, SIZES)
    np.testing.assert_allclose(et.forecast_error(*change(*problem), SIZES), expected, rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_error_is_in_squared_units_of_the_labels(problem, unit):
    K, y = problem
    expected = unit**2 * et.forecast_error(K, y, SIZES)
    np.testing.assert_allclose(et.forecast_error(K, unit * y, SIZES), expected)


def test_classes_are_one_hot_columns(problem):
    K, y = problem
    codes = np.digitize(y, [-0.5, 0.5])
    names, expected = (
        np.array(["a", "b", "c"])[codes],
        et.forecast_error(K, np.eye(3)[codes], SIZES),
    )
    for classes in names, list(names), pd.Series(codes, dtype="category"):
        np.testing.assert_allclose(et.forecast_error(K, classes, SIZES), expected)


@pytest.mark.parametrize("K", [np.zeros((N, N)), np.ones((2 * N, 2 * N)), np.eye(2 * N)])
def test_a_kernel_that_knows_nothing_leaves_the_variance(problem, K):
    y = problem[1]
    np.testing.assert_allclose(et.forecast_error(K, y, [N, 4 * N]), y.var(), rtol=0.05)


def test_an_exact_fit_stays_exact():
    X = np.random.default_rng(0).normal(size=(N, 3))
    found = et.forecast_error(X @ X.T, X.sum(axis=1), SIZES)
    assert np.all((found >= 0) & (found < 1e-9))


@pytest.mark.parametrize("more_cautious", ["tail", "power"])
def test_it_takes_the_more_cautious_curve(more_cautious):
    rng = np.random.default_rng(0)
    # With 30 features the error fell fast and has nearly finished. With 90 it has just begun.
    X = rng.normal(size=(N, 30 if more_cautious == "tail" else 90))
    y = rng.normal(X.sum(axis=1), 1 if more_cautious == "tail" else 7)
    before, today, later = et.forecast_error(X @ X.T, y, [N // 4, N, 4 * N])
    errors = least_squares_errors(np.linalg.svd(X)[0][:, : X.shape[1]], y[:, None], np.r_[N, 4 * N])
    curves = {"tail": errors[1].min() / errors[0].min(), "power": today / before}
    assert later / today == pytest.approx(curves.pop(more_cautious))
    assert later / today > 1.02 * curves.popitem()[1]


def test_a_smooth_target_without_noise_is_not_forecast():
    _, target, gram = et.families.running_example(4 * N)
    rows = np.random.default_rng(0).permutation(4 * N)[:N]
    K, y = gram[np.ix_(rows, rows)], target[rows]
    assert et.forecast_error(K, y, N) == pytest.approx(et.compare_kernels({0: K}, y)[0].loo_error)
    with pytest.raises(ValueError, match="too fast to forecast"):
        et.forecast_error(K, y, 4 * N)


def test_a_fast_fall_towards_real_noise_is_not_continued():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 90))  # more features than half of the labels
    today, later = et.forecast_error(X @ X.T, rng.normal(X.sum(axis=1)), [N, 4 * N])
    assert later == pytest.approx((4 * N - 1) / (4 * N - 92), rel=0.3) and later > today / 3


def test_labelled_rows_that_are_not_a_random_sample_are_refused():
    _, target, gram = et.families.running_example(2 * N)  # sorted by input
    y = target + np.random.default_rng(0).normal(0, 0.5, 2 * N)
    with pytest.raises(ValueError, match="Shuffle the rows"):
        et.forecast_error(gram, y[:N], 2 * N)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda K, y: dict(K=K[:50, :50]), "160 labels but K has 50 rows; give"),
        (lambda K, y: dict(K=K[:, :4]), r"must be square.*F @ F\.T"),
        (lambda K, y: dict(K=np.tril(K)), "not symmetric"),
        (lambda K, y: dict(K=1 - K), "not positive semidefinite"),
        (lambda K, y: dict(K=np.where(K < 1, K, np.nan)), "K contains NaN"),
        (lambda K, y: dict(max_rows=100), "above the limit of 100.*subsample"),
        (
            lambda K, y: dict(y=np.r_[y, np.full(N, np.nan)]),
            "labelled rows, which come first.*NaN at index .160",
        ),
        (lambda K, y: dict(y=y[:49]), "49 distinct labels.*at least 50"),
        (lambda K, y: dict(y=np.full(N, 0.1)), "constant.*shuffle"),
        (lambda K, y: dict(K=pd.DataFrame(K), y=pd.Series(y)[::-1]), "different indexes"),
        (lambda K, y: dict(sizes=39), "numbers of labels from 40 to 640"),
        (lambda K, y: dict(sizes=641), "numbers of labels from 40 to 640"),
        (lambda K, y: dict(sizes=-1), "sizes must not be negative"),
        (lambda K, y: dict(sizes=[]), "sizes is empty"),
        (lambda K, y: dict(sizes=np.inf), "sizes contains inf"),
    ],
)
def test_bad_input_is_refused(problem, change, message):
    K, y = problem
    with pytest.raises(ValueError, match=message):
        et.forecast_error(**{"K": K, "y": y, "sizes": SIZES, **change(K, y)})
