"""Estimate the label noise variance from inputs and labels."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _geometry, _inputs, _labels
from ._decompose import singular_system
from ._inputs import MAX_ROWS, Array
from ._results import Result

_MOST_TIES = 32  # equally near neighbours that are averaged over


class NoiseEstimate(Result, eq=True):
    """An estimate of ``label_noise_var`` and its degrees of freedom, ``dof``."""

    label_noise_var: float
    dof: float


def estimate_noise(
    X: ArrayLike,
    y: ArrayLike,
    *,
    method: Literal["least", "neighbours", "linear", "replicates"] = "least",
    keep_repeats: bool = False,
    max_rows: int = MAX_ROWS,
) -> NoiseEstimate:
    """Estimate the noise variance of one label, which Theorem 11.1 needs.

    Signal that a method misses counts as noise, and only replicates can miss none
    (Proposition 11.2).

    Parameters
    ----------
    X : array of shape (n, p)
        The units of its columns do not matter.
    y : array of shape (n,) or (n, m), or class labels
        As in :func:`compare_kernels`.
    method : {"least", "neighbours", "linear", "replicates"}
        "replicates" pools the variance within identical rows of ``X``, and its ``dof`` is exact.
        "neighbours" halves the mean squared difference between each label and those of its
        nearest inputs, after standardising the columns. Its ``dof`` matches the
        estimate's variance to that of a chi-square. "linear" uses the residuals of least squares
        with an intercept, and its ``dof`` is exact if the target is linear. Missed signal raises
        both, so "least" takes the smaller. It tries "linear" only if that leaves 10 residual
        degrees of freedom, or half the rows.
    keep_repeats : bool
        As in :func:`compare_kernels`.
    max_rows : int
        Refuse an ``X`` with both sides longer than this.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(5000, 1))
    >>> y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.5, 5000)
    >>> round(et.estimate_noise(X, y).label_noise_var, 2)  # the truth is 0.25
    0.26
    """
    _inputs.choice(method, "method", ("least", "neighbours", "linear", "replicates"))
    read = _labels.read_beside({"X": X}, y, keep_repeats, max_rows, gram=False)
    inputs, labels = _geometry.standardised(read.select(X, "X", False, max_rows)), read.values
    if method == "linear":
        return _from_residuals(inputs, labels, _inputs.precision(X))
    points, group, counts = np.unique(inputs, axis=0, return_inverse=True, return_counts=True)
    group, (n, m) = group.ravel(), labels.shape
    means = np.transpose([np.bincount(group, column) / counts for column in labels.T])
    within = np.bincount(group, np.mean((labels - means[group]) ** 2, axis=1))
    if method != "replicates":
        found = [_from_neighbours(points, counts, means, within)]
        if method == "least" and n - 1 - inputs.shape[1] >= min(10, n / 2):
            found.append(_from_residuals(inputs, labels, _inputs.precision(X)))
        return min(found, key=lambda estimate: estimate.label_noise_var)
    if len(points) == n:
        raise ValueError("copies aside, X has no identical rows; label some inputs twice")
    return NoiseEstimate(float(within.sum() / (n - len(points))), float(m * (n - len(points))))


def _from_residuals(inputs: Array, labels: Array, eps: float) -> NoiseEstimate:
    U = singular_system(inputs, eps)[0].U
    dof = (len(labels) - 1 - U.shape[1]) * labels.shape[1]
    if dof < 1:
        raise ValueError("X has too few rows to leave a residual; try method='neighbours'")
    return NoiseEstimate(float(np.sum((labels - U @ (U.T @ labels)) ** 2) / dof), float(dof))


def _nearest(points: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Links from each point that occurs once to its nearest ones, with weights that sum to 1."""
    from sklearn.neighbors import NearestNeighbors

    alone = np.flatnonzero(counts == 1)
    if not alone.size:
        return alone, alone, np.zeros(0)
    n, p = points.shape
    algorithm = "kd_tree" if np.log(n) > p * np.log(4) else "brute"  # a tree needs crowded space
    search = NearestNeighbors(n_neighbors=min(_MOST_TIES, n - 1), algorithm=algorithm)
    distance, near = (x[alone] for x in search.fit(points).kneighbors())
    weights = counts[near] * (distance <= distance[:, :1] * (1 + 1e-7))
    row, column = np.nonzero(weights)
    return alone[row], near[row, column], weights[row, column] / weights.sum(axis=1)[row]


def _from_neighbours(points: Array, counts: Array, means: Array, within: Array) -> NoiseEstimate:
    """A repeated input's neighbours are its own repeats. ``within`` is their sum of squares."""
    from scipy.sparse import coo_array

    n, others = counts.sum(), np.where(counts > 1, counts - 1, np.inf)
    i, j, weights = _nearest(points, counts)
    gaps = np.mean((means[i] - means[j]) ** 2, axis=1) + within[j] / counts[j]
    estimate = (weights @ gaps / 2 + np.sum(counts * within / others)) / n
    # That is y'Ly / 2n for the Laplacian L of the neighbour graph, so dof = tr(L)^2 / tr(L^2).
    degrees = 1 + (counts > 1) + np.bincount(j, weights, len(counts)) / counts
    links = coo_array((weights / np.sqrt(counts[j]), (i, j)), shape=(len(counts),) * 2)
    off_diagonal = np.sum((links + links.T).data ** 2) + 4 * np.sum(counts / others)
    squares = counts @ degrees**2 + off_diagonal
    return NoiseEstimate(float(estimate), float(means.shape[1] * 4 * n**2 / squares))
