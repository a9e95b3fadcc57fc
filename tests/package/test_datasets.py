"""The book's recipes on every data set that scikit-learn ships, against scikit-learn and NumPy."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

import esd_tutorial as et
from tests.package.references import ridge_residual_matrix

pytestmark = pytest.mark.filterwarnings("error")
NAMES = "iris", "wine", "breast_cancer", "digits", "diabetes", "linnerud", "sample_images"


@pytest.fixture(params=NAMES, scope="module")
def data(request):
    if request.param == "sample_images":  # predict a pixel from those to its left
        rows = datasets.load_sample_image("china.jpg")[:, 300:341, 0].astype(float)
        return rows[:, :-1], rows[:, -1]
    options = {"scaled": False} if request.param == "diabetes" else {}
    X, y = getattr(datasets, f"load_{request.param}")(return_X_y=True, **options)
    return X, np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y


@pytest.fixture(params=["tall", "wide"])
def rows(request, data):
    n, p = data[0].shape
    order = np.random.default_rng(1).permutation(n)
    return order[: 100 if request.param == "tall" else max(p * 2 // 3, 3)]


def loo_error(K, y, penalty):
    left = ridge_residual_matrix(K, penalty, intercept=True)
    return np.mean(((left @ y).T / np.diag(left)) ** 2)


def reference_esd(features, f, level):
    U, s, _ = np.linalg.svd(features)
    energy = np.sum((U.T @ f.reshape(len(f), -1)) ** 2, axis=1)
    rank = np.count_nonzero(s > 1e-10 * s[0])
    energy[rank:] = energy[rank:].sum() / max(len(f) - rank, 1)
    return next(k for k in range(1, len(f) + 1) if energy[k:].sum() <= k * level * f[0].size)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("prepare", [np.asarray, scale], ids=["raw", "scaled"])
def test_the_recipe(data, rows, prepare, dtype):
    X, y = prepare(data[0][rows]), scale(data[1][rows])
    given = X.astype(dtype)
    grams = {k: pairwise_kernels(given, metric=k) for k in ["linear", "rbf", "laplacian"]}
    distinct = np.sort(np.unique(np.c_[X, y], axis=0, return_index=True)[1])
    table, direct = et.compare_kernels(grams, y), et.compare_features({"linear": given}, y)
    assert 1e-3 < table.label_noise_var < 1.6 and table.copies == len(X) - len(distinct)
    truth = reference_esd(X, y, 0.1)
    assert et.from_features(given, y, 0.1).esd() == truth
    low, high = et.from_gram(grams["linear"], y, 0.1).esd_range()
    slack = (dtype is np.float32) * (2 + truth / 10)
    assert low - slack <= truth <= high + slack
    assert low == high or (dtype is np.float32 and prepare is not scale)

    X, y = X[distinct], y[distinct]
    for name, row in [*zip(grams, table, strict=True), ("linear", direct["linear"])]:
        smooth = row is table["linear"] or row is table["rbf"]
        if dtype is np.float32 and smooth and np.isnan(row.loo_error):
            continue
        K = pairwise_kernels(X, metric=name)
        if len(X) > X.shape[1] and name == "linear":
            ridge = RidgeCV(np.trace(K) * np.logspace(-16, 3, 96), gcv_mode="svd").fit(X, y)
            expected = -ridge.best_score_
        else:
            expected = min(loo_error(K, y, x) for x in np.trace(K) * np.logspace(-12, 3, 46))
        assert row.loo_error == pytest.approx(expected, rel=0.03), name
