"""Which inputs are equal, and which are near, from a table or from a Gram matrix."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _inputs
from ._inputs import Array

_DEPTH = 1000  # neighbours that are looked at


class Inputs(NamedTuple):
    """Equal inputs have equal ``keys``. ``distances(rows)`` are squared, from each to all."""

    keys: Array
    distances: Callable[[Array], Array]
    round_off: float  # in a distance


def row_keys(matrix: Array) -> Array:
    """A 64-bit hash of each row. Adding zero turns -0.0 into 0.0."""
    return np.fromiter(map(hash, map(bytes, matrix + 0.0)), np.int64)


def mean_and_sd(columns: Array) -> tuple[Array, Array]:
    """Of each column, without overflow. A spread that is only round-off counts as zero."""
    size = np.maximum(np.abs(columns).max(axis=0), np.finfo(float).tiny)
    mean, sd = np.mean(columns / size, axis=0), np.std(columns / size, axis=0)
    return size * mean, size * np.where(sd > 1e-14, sd, 0)


def standardised(columns: Array) -> Array:
    """Columns of mean 0 and variance 1, whatever their units. A constant column becomes 0."""
    mean, sd = mean_and_sd(columns)
    return np.asarray((columns - mean) / np.where(sd > 0, sd, np.inf))


def of_rows(given: Any) -> Inputs:
    """The inputs behind a table with a row for each example."""
    matrix = _inputs.array(given, "the inputs")
    points, keys, eps = standardised(matrix), row_keys(matrix), _inputs.precision(matrix)
    own = np.einsum("ij,ij->i", points, points)
    if eps >= _inputs.SINGLE:
        # One input, embedded in two batches, can differ by round-off. Sort to find such pairs.
        order = np.argsort(points @ np.sin(np.arange(points.shape[1]) + 1.0))
        gaps = np.sqrt(np.mean(np.diff(points[order], axis=0) ** 2, axis=1))
        keys[order] = np.r_[0, np.cumsum(gaps > 3e-6)]
    round_off = (1e-9 + eps) * own.mean()
    return Inputs(keys, lambda i: own[i, None] + own - 2 * points[i] @ points.T, round_off)


def of_gram(given: Any) -> Inputs:
    """The inputs behind a Gram matrix, whose squared distances are K_ii + K_jj - 2 K_ij."""
    gram = _inputs.array(given, "the Gram matrix")
    own = np.diag(gram)
    round_off = 1e-9 * (own.mean() - gram.mean()) + 8 * _inputs.precision(given) * np.abs(own)
    keys = [np.argmax(own[i] + own - 2 * gram[i] <= round_off[i]) for i in range(len(gram))]
    return Inputs(np.array(keys), lambda i: own[i, None] + own - 2 * gram[i], round_off.mean() / 4)


def nearest(view: Inputs) -> tuple[Array, Array]:
    """For a sample of the distinct inputs: a row, and then the nearest others in order.

    The second array numbers the distances to those others, giving equal ones the same number.
    """
    distinct = np.sort(np.unique(view.keys, return_index=True)[1])
    n, depth = len(view.keys), min(_DEPTH, len(distinct) - 1)
    sample = np.random.default_rng(0).permutation(len(distinct))[: np.clip(10**7 // n, 50, 500)]
    found, lengths = [], []
    for batch in np.array_split(sample, 1 + len(sample) * n // 2**18):
        for row, distances in zip(batch, view.distances(distinct[batch])[:, distinct], strict=True):
            distances[row] = -np.inf
            near = np.argpartition(distances, depth)[: depth + 1]
            found.append(near[np.argsort(distances[near])])
            lengths.append(distances[found[-1][1:]])
    ordered = np.sort(lengths, axis=None)
    starts = ordered[np.diff(ordered, prepend=-np.inf) > view.round_off]
    return distinct[np.array(found)], np.searchsorted(starts, lengths, side="right")
