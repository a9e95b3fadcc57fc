"""Find rows that repeat another row's label, noise and all.

A copy gives its original away, so the error looks too small and the ESD too large. But separate
examples can coincide too. So rows are dropped only where chance cannot explain them, and are
refused where both readings fit and the choice matters. benchmarks/repeats.py tries the rules on
real tables.
"""

from collections.abc import Iterable

import numpy as np

from ._geometry import Inputs, nearest, row_keys
from ._inputs import Array

_AMBIGUOUS = (
    "many rows have a twin or a near twin with the same label, up to rounding. If they are copies, "
    "or share one measurement, drop any ID column and keep one row of each. If they are separate "
    "examples, as when a few columns decide the label, pass keep_repeats=True"
)


def _codes(values: Array) -> Array:
    """0, 1, 2, ... in place of the distinct values, in their order."""
    return np.unique(values, return_inverse=True)[1]


def _leaps(differ: Array, outputs: int) -> bool:
    """Whether disagreement leaps after the kth neighbour, as under groups of k + 1 twins.

    Under a target it grows steadily. A class can be such a group, so ask for more than those.
    """
    counts, k = differ.sum(axis=0), np.arange(1, differ.shape[1])
    return bool(np.any(counts[1:] > 5 * np.cumsum(counts[:-1]) / k + (k + 1) * (5 + outputs)))


def _shifted(differ: Array, distances: Array) -> bool:
    """Whether rows agree at one common distance, while their nearest other neighbours do not.

    That is a table entered twice, with every row moved the same way by an ID column.
    """
    pairs = np.bincount(distances.ravel())
    exceptions = np.bincount(distances.ravel(), differ.ravel())
    for common in np.flatnonzero((pairs > len(differ) / 2) & (exceptions < pairs / 50)):
        others = differ[np.arange(len(differ)), np.argmax(distances != common, axis=1)]
        if others.sum() > 10 + 20 * exceptions[common]:
            return True
    return False


def _too_exact(neighbours: Array, values: Array) -> bool:
    """Whether rare values recur next door far more often than the values just beside them do."""
    sizes = _codes(values[:, 0])
    rare = neighbours[np.bincount(sizes)[sizes[neighbours[:, 0]]] <= 6]
    gaps = np.abs(sizes[rare[:, 1:3]] - sizes[rare[:, :1]])
    return bool(np.sum(gaps[:, :1] == 0) > 5 + len(neighbours) / 5 + 2 * np.sum(gaps == 1))


def _rounded(values: Array) -> bool:
    """Whether many of the steps between successive values are equal."""
    steps = np.sort(np.diff(np.unique(values)))
    return len(steps) > 0 and steps[len(steps) // 2] < 1.001 * steps[len(steps) // 4]


def _rounded_twins(inputs: Array, values: Array) -> bool:
    """Whether, where one input has two labels, one is nearly always the other one rounded."""
    low, high = np.full((2, inputs.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(low, inputs, values)
    np.maximum.at(high, inputs, values)
    low, high = low[low < high], high[low < high]
    gaps = (high - low) / np.ptp(values) if low.size else low
    close = gaps < 5e-7  # as when one was stored in float32
    for decimals in range(10):
        close |= (gaps < 0.02) & ((low.round(decimals) == high) | (high.round(decimals) == low))
    return bool(close.sum() > 4 + 0.8 * len(close))


def originals(values: Array, views: Iterable[Inputs]) -> Array:
    """The rows that copy no earlier one. Two rows have one input if all the ``views`` say so."""
    labels, n = _codes(row_keys(values)), len(values)
    all_differ = labels.max() + 1 == n
    inputs, twins = np.zeros(n, int), False
    one_step = 1.0  # the share of inputs whose nearest neighbour lies at one common distance
    surprise = 1.0  # and the share whose nearest neighbour has another label
    for view in views:
        inputs = _codes(inputs * n + _codes(view.keys))
        if all_differ:
            continue
        neighbours, distances = nearest(view)
        differ = labels[neighbours[:, 1:]] != labels[neighbours[:, :1]]
        twins |= _leaps(differ, values.shape[1]) or _shifted(differ, distances)
        twins |= _too_exact(neighbours, values)
        if differ.size:
            one_step = min(one_step, (np.bincount(distances[:, 0]).max() - 4) / len(differ))
            surprise = min(surprise, differ[:, 0].mean())

    if _rounded_twins(inputs, values[:, 0]):
        raise ValueError(_AMBIGUOUS)
    distinct, first, counts = np.unique(inputs * n + labels, return_index=True, return_counts=True)
    if all_differ or len(distinct) < 20:  # a few cells are a design
        return np.arange(n)
    if twins:
        raise ValueError(_AMBIGUOUS)

    # Copies, if labels cannot tie by chance: they are not rounded, and seldom tie across inputs.
    shuffled = np.unique(inputs * n + np.random.default_rng(0).permutation(labels))
    repeats = n - len(distinct)
    seldom = labels.max() + 1 > 0.9 * len(distinct) and repeats > 2 * (n - len(shuffled))
    if seldom and not _rounded(values):
        return np.sort(first)

    # Replicates, if labels differ at one input nearly as often as between neighbours, and the
    # table is not repeated whole.
    mixed = np.sum(np.bincount(distinct // n) > 1)
    repeated = np.sum(np.bincount(inputs) > 1)
    if mixed > 0.6 * surprise * repeated and np.gcd.reduce(counts) == 1:
        return np.arange(n)

    # Copies, if inputs cannot tie by chance: about as many would then lie one step apart.
    if not mixed and np.mean(counts > 1) > 4 * one_step and n < 4 * len(distinct):
        return np.sort(first)

    # Either. That is harmless only if a row's neighbours tell nearly all that its copy would.
    disagreement = 1 - np.sum((np.bincount(labels) / n) ** 2)  # between two rows drawn at random
    if surprise * repeats / n > disagreement / 10:
        raise ValueError(_AMBIGUOUS)
    return np.arange(n)
