"""Chapter 10: kernel ridge regression that learns the metric inside its kernel."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _copies, _geometry, _inputs
from ._inputs import Array
from ._results import bar

FAMILIES: dict[str, Callable[[Array], Array]] = {  # functions of distance over bandwidth
    "laplace": lambda r: np.exp(-r),
    "matern": lambda r: (1 + np.sqrt(3) * r) * np.exp(-np.sqrt(3) * r),
    "gaussian": lambda r: np.exp(-(r**2) / 2),
}
BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # in units of the root mean square distance between rows
PENALTIES = np.logspace(-7, 3, 21)  # added to the diagonal of the Gram matrix
FOLDS, MAX_COLUMNS = 5, 2000
FORMATS = {"dtype": np.float64, "accept_sparse": "csr"}  # OneHotEncoder's output is sparse


class LearnedKernelRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Kernel ridge regression that stretches its inputs along the directions that matter.

    Each round fits the labels, and stretches the inputs by a power of the fit's average gradient
    outer product, as a recursive feature machine does. Cross-validation chooses the number of
    rounds, which may be zero. Leave-one-out error then chooses the kernel's family, its bandwidth
    and the penalty. The units of the columns and of the outputs do not matter. Copied rows are
    treated as in :func:`compare_kernels`.

    Parameters
    ----------
    max_rounds : int
        The most rounds to try. With 0 this is tuned kernel ridge with a fixed kernel.
    keep_repeats : bool
        As in :func:`compare_kernels`.
    max_rows : int
        Refuse a longer table, since the time grows as the cube of its length. More than 2,000
        columns are always refused.
    progress : bool
        Show a progress bar after two seconds.

    Attributes
    ----------
    metric_
        A p x p matrix. The squared distance between two standardised rows is
        ``(x - x') @ metric_ @ (x - x')``.
    rounds_, family_, bandwidth_, penalty_
        What was chosen.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 6))
    >>> y = X[:, 2] ** 2 + rng.normal(0, 0.3, 200)
    >>> model = et.LearnedKernelRidge().fit(X[:100], y[:100])
    >>> model.score(X[100:], y[100:]) > 0.8, int(model.metric_.diagonal().argmax())
    (True, 2)
    """

    def __init__(
        self,
        *,
        max_rounds: int = 5,
        keep_repeats: bool = False,
        max_rows: int = 5000,
        progress: bool = True,
    ) -> None:
        self.max_rounds = max_rounds
        self.keep_repeats = keep_repeats
        self.max_rows = max_rows
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the kernel and the predictor, from labels of shape (n,) or (n, m)."""
        max_rounds = _inputs.integer(self.max_rounds, "max_rounds", minimum=0)
        max_rows = _inputs.integer(self.max_rows, "max_rows")
        inputs, labels = validate_data(self, X, y, **FORMATS, multi_output=True)
        _inputs.same_index(X=X, y=y)
        if inputs.shape[0] > max_rows or inputs.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has shape {inputs.shape}, above the limit of {max_rows} rows and {MAX_COLUMNS} "
                "columns; subsample the rows or raise max_rows, and reduce the columns by PCA"
            )
        inputs = inputs.toarray() if hasattr(inputs, "toarray") else inputs
        labels = _inputs.array(labels, "y")
        rows = np.lexsort(np.c_[inputs, labels].T[::-1])  # so that the given order plays no part
        if not self.keep_repeats:  # a copy would leak its label into validation
            views = [_geometry.of_rows(inputs[rows])]
            rows = rows[_copies.originals(labels[rows].reshape(len(rows), -1), views)]
        inputs, labels = inputs[rows], labels[rows]
        self._x_mean, x_sd = _geometry.mean_and_sd(inputs)
        self._x_scale = np.where(x_sd > 0, x_sd, np.inf)  # a constant column counts for nothing
        self._y_mean, self._y_sd = _geometry.mean_and_sd(labels)
        inputs = _geometry.standardised(inputs)
        Y = _geometry.standardised(labels).reshape(len(labels), -1)

        self.rounds_ = _choose_rounds(inputs, Y, max_rounds, self.progress)
        self._stretch = next(islice(_stretches(inputs, Y), self.rounds_, None))
        self.metric_ = self._stretch @ self._stretch
        self._rows = inputs @ self._stretch
        distances = _distances(self._rows, self._rows)
        kernels = bar(list(product(FAMILIES, BANDWIDTHS)), "choosing the kernel", self.progress)
        fits = {(name, h): _tuned_ridge(FAMILIES[name](distances / h), Y) for name, h in kernels}
        self.family_, self.bandwidth_ = best = min(fits, key=lambda kernel: fits[kernel][0])
        _, self.penalty_, self._weights = fits[best]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The predicted labels of the rows of X."""
        rows = self._stretched(X)
        batches = (self._kernel(rows[batch], self._rows) for batch in gen_batches(len(rows), 1000))
        fit = np.concatenate([(gram + 1) @ self._weights for gram in batches])
        return np.asarray(self._y_mean + self._y_sd * fit.reshape(-1, *self._y_mean.shape))

    def gram(self, X: ArrayLike) -> Array:
        """The learned kernel's Gram matrix on held-out rows, for :func:`compare_kernels`.

        The kernel has seen the training labels, so it must be judged on other rows.
        """
        rows = self._stretched(X)
        _inputs.rows_within_limit(rows, "X", self.max_rows)
        return self._kernel(rows, rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _stretched(self, X: Any) -> Array:
        check_is_fitted(self, "metric_")
        inputs = validate_data(self, X, **FORMATS, reset=False)
        return np.asarray((inputs - self._x_mean) / self._x_scale @ self._stretch)

    def _kernel(self, A: Array, B: Array) -> Array:
        return FAMILIES[self.family_](_distances(A, B) / self.bandwidth_)


def _distances(A: Array, B: Array) -> Array:
    distances = euclidean_distances(A, B)
    return np.where(distances > 1e-6, distances, 0)  # equal rows differ by round-off


def _ridge(gram: Array, Y: Array, penalty: float) -> Array:
    return np.asarray(cho_solve(cho_factor(gram + penalty * np.eye(len(Y))), Y))


def _stretches(X: Array, Y: Array) -> Iterator[Array]:
    """The matrix R after 0, 1, 2, ... rounds. The rows of XR have a mean square distance of one.

    A round fits f(x) = Σ_l α_l exp(-‖R(x - x_l)‖/2), and sums ∇f ∇fᵀ over the rows and outputs.
    Halving that matrix off its diagonal damps its noise. The next R is its power 1/8, 2/8, 3/8, and
    from then on 1/2, so the metric starts gently.
    """
    R, power = np.eye(X.shape[1]), 0.0
    while True:
        R = R / (np.sqrt(2 * np.var(X @ R, axis=0).sum()) or 1)
        yield R
        rows = X @ R
        distances = _distances(rows, rows)
        gram = np.exp(-distances / 2)
        slopes = gram / np.where(distances > 0, distances, np.inf)
        outer = np.zeros_like(R)
        for alpha in _ridge(gram, Y, 0.02).T:
            gradients = (slopes @ (alpha[:, None] * rows) - (slopes @ alpha)[:, None] * rows) @ R
            outer += gradients.T @ gradients
        values, U = np.linalg.eigh((outer + np.diag(outer.diagonal())) / 2)
        power = min(power + 1 / 8, 1 / 2)
        R = U * np.maximum(values, 0) ** power @ U.T


def _choose_rounds(X: Array, Y: Array, max_rounds: int, progress: bool) -> int:
    """The fewest rounds whose cross-validated error is within a standard error of the least.

    Each fold learns its own metric: leave-one-out error would flatter one that saw every label.
    """
    if max_rounds == 0 or len(X) < 2 * FOLDS:
        return 0
    penalties = (0.002, 0.04, 0.8)
    errors = np.zeros((max_rounds + 1, len(penalties), len(X)))
    folds = np.random.default_rng(0).permutation(len(X)) % FOLDS
    for fold in bar(range(FOLDS), "learning the metric", progress):
        seen, held = folds != fold, folds == fold
        for rounds, R in enumerate(islice(_stretches(X[seen], Y[seen]), max_rounds + 1)):
            gram = np.exp(-_distances(X @ R, X[seen] @ R) / 2)
            for j, penalty in enumerate(penalties):
                residuals = Y[held] - gram[held] @ _ridge(gram[seen], Y[seen], penalty)
                errors[rounds, j, held] = np.sum(residuals**2, axis=1)
    errors = errors[np.arange(max_rounds + 1), errors.mean(axis=2).argmin(axis=1)]
    excess = errors - errors[errors.mean(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(len(X))))


def _tuned_ridge(gram: Array, Y: Array) -> tuple[float, float, Array]:
    """Ridge's least leave-one-out error, with its penalty and weights.

    With H = (G + 1 + penalty I)⁻¹ the weights are HY, and row i's residual is (HY)_i / H_ii. The
    added 1 is an intercept.
    """
    values, U = np.linalg.eigh(gram + 1)
    inverses = 1 / (np.maximum(values, 0) + PENALTIES[:, None])
    diagonals = inverses @ U.T**2
    weights = U @ (inverses[:, :, None] * (U.T @ Y))
    errors = np.mean((weights / diagonals[:, :, None]) ** 2, axis=(1, 2))
    best = errors.argmin()
    return errors[best], float(PENALTIES[best]), weights[best]
