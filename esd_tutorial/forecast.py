"""Appendix D: what more labels would buy, in units of test error."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _geometry, _inputs, _labels
from ._decompose import REMEDY, Basis, eigensystem, lost_in_round_off
from ._inputs import EPS, MAX_ROWS, Array
from .scores import leave_one_out, unit_trace

# Cut-offs stop at this share of the labels, because beyond it few residuals are left to measure
# the error with. The value was chosen on the tuning data of benchmarks/forecasts.py.
SHARE = 2 / 3
FEWEST_LABELS = 50


def least_squares_errors(directions: Array, y: Array, sizes: Array) -> Array:
    """Proposition D.1's test error, with a row for each size and a column for each cut-off.

    ``directions`` holds the leading eigenvectors at the labelled rows. A constant comes first.
    """
    n = len(y)
    Q = np.linalg.qr(np.c_[np.ones(n), directions[:, : int(SHARE * n) - 1]])[0]
    k = np.arange(1, Q.shape[1] + 1)
    total = np.sum(y**2)
    residual_squares = np.maximum(total - np.cumsum(np.sum((Q.T @ y) ** 2, axis=1)), EPS * total)
    unfitted = residual_squares / (n - k) / y.shape[1]  # L(k): the noise and the tail together
    return unfitted * (sizes[:, None] - 1) / (sizes[:, None] - k - 1)


def ridge_error(basis: Basis, y: Array, eps: float) -> float:
    """The leave-one-out error of tuned ridge, with an intercept."""
    if lost_in_round_off(basis, eps):
        raise ValueError(f"K has lost directions that ridge needs in round-off; {REMEDY}")
    spectrum, U, _ = unit_trace(basis)
    return leave_one_out(spectrum, U, y - y.mean(axis=0)).error


def forecast_error(
    K: ArrayLike,
    y: ArrayLike,
    sizes: ArrayLike,
    *,
    keep_repeats: bool = False,
    max_rows: int = MAX_ROWS,
) -> Array:
    """Forecast tuned ridge's mean squared error on new labels, at each training size.

    The forecast starts from ridge's leave-one-out error on the n labels in hand. It falls by the
    more cautious of two extrapolations: the tail curve of Proposition D.1, and a power law through
    the errors at n/4 and n. Below n it is that power law. Above n the forecast is refused if the
    tail curve has run out of directions with under 1% of the variance left, as for a smooth target
    with no noise: the error then falls faster than either curve can show.

    This is a heuristic: docs/benchmarks.md measures it on real data.

    Parameters
    ----------
    K : array of shape (N, N)
        A Gram matrix that was not fitted to ``y``. Its first n rows are the labelled inputs, and
        must be a random sample. Any further rows are unlabelled inputs from the same source.
    y : array of shape (n,), or (n, m) for m outputs, or class labels
        At least 50 labels, read as in :func:`compare_kernels`.
    sizes : one number or several
        Total numbers of labels, from n/4 to 4n. They may exceed N.
    keep_repeats : bool
        As in :func:`compare_kernels`.
    max_rows : int
        Refuse a larger matrix.

    Returns
    -------
    array with an entry for each size
        The error includes the label noise, and is averaged over the outputs.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 50))
    >>> y = X.sum(axis=1) + rng.normal(size=200)  # least squares errs by (n - 1)/(n - 52)
    >>> et.forecast_error(X @ X.T, y, [200, 400, 800]).round(1)
    array([1.3, 1.1, 1. ])
    """
    wanted = _inputs.grid(sizes, "sizes")
    gram, read = _read(K, y, keep_repeats, max_rows)
    labels, n, eps = read.values, len(read.values), _inputs.precision(K)
    if wanted.min() < n // 4 or wanted.max() > 4 * read.given:
        raise ValueError(
            f"sizes must be numbers of labels from {n // 4} to {4 * read.given}, a quarter to "
            "four times those in hand, where the forecast was tested. To see further, label more"
        )

    # The tail curve takes its directions from all the inputs, labelled or not.
    everything = eigensystem(gram, eps, "K")
    if _unlike(gram, n, eps):
        raise ValueError(
            "the labelled inputs are unlike the unlabelled ones, so no forecast holds for those. "
            "Shuffle the rows before choosing which to label, or leave the unlabelled ones out of K"
        )
    directions = everything.U[:n, everything.values > 0]
    errors = least_squares_errors(directions, labels, np.r_[n, np.maximum(wanted, n), 4 * n])
    tail = errors[1:-1].min(axis=1) / errors[0].min()

    # The power law continues the fall from a quarter of the labels to all of them.
    labelled = eigensystem(gram[:n, :n], eps, "K") if n < len(gram) else everything
    today = ridge_error(labelled, labels, eps)
    quarters = np.array_split(np.random.default_rng(0).permutation(n), 4)
    bases = ((eigensystem(gram[np.ix_(q, q)], eps, "K"), labels[q]) for q in quarters)
    before = np.mean([ridge_error(basis, part, EPS) for basis, part in bases])
    exponent = np.log(today / before) / np.log(4) if 0 < today < before else 0
    power = (wanted / n) ** exponent

    # A tail curve that wants nearly every direction it can see says nothing of those beyond.
    # With almost no noise and a plunging error, those are what the new labels will buy.
    plunging = today < np.mean(labels**2) / 100 and 4**exponent < 1 / 5
    if plunging and errors[-1].argmin() > n / 2 and wanted.max() > read.given:
        raise ValueError("y is nearly noiseless: its error falls too fast to forecast. Label more")
    return today * np.maximum(tail, power)


def _read(K: Any, y: Any, keep_repeats: bool, max_rows: int) -> tuple[Array, _labels.Labels]:
    """The Gram matrix and the labels, both without copied rows."""
    gram = _inputs.gram(K, "K", max_rows)
    with _inputs.naming("y, for the labelled rows, which come first in K"):
        n = len(_labels.encode(y))
    if n > len(gram):
        raise ValueError(f"y has {n} labels but K has {len(gram)} rows; give K a row for each")
    _inputs.same_index(K=K.iloc[:n] if hasattr(K, "iloc") else K, y=y)
    labels = _labels.read(y, [_geometry.of_gram(gram[:n, :n])], keep_repeats)
    if (kept := len(labels.rows)) < FEWEST_LABELS:
        raise ValueError(f"y has {kept} distinct labels; a forecast needs at least {FEWEST_LABELS}")
    rows = np.r_[labels.rows, np.arange(n, len(gram))]
    return gram[np.ix_(rows, rows)], labels


def _unlike(gram: Array, n: int, eps: float) -> bool:
    """Whether the first n inputs' mean, in feature space, is too far out for a random sample's."""
    N, own = len(gram), np.mean(np.diag(gram))
    contrast = (np.arange(N) < n) / n - 1 / N
    expected = (own - gram.mean()) * (1 / n - 1 / N)
    return bool(contrast @ gram @ contrast > 20 * expected + 8 * eps * own)
