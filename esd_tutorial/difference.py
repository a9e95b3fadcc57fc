"""Chapter 11: which of two kernels leaves less behind, with no noise level."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs, _labels
from ._decompose import REMEDY, Basis, eigensystem
from ._inputs import EPS, MAX_ROWS, Array
from ._results import Result
from .scores import leave_one_out, unit_trace, with_constant
from .span import blocks


class TailDifference(Result):
    """An ``estimate`` of T_a(k) - T_b(k) at the cut-offs ``k``, from ``low`` to ``high``."""

    k: Any
    estimate: Any
    low: Any
    high: Any
    confidence: float


def _project(basis: Basis, y: Array, cutoffs: Array) -> tuple[Array, Array]:
    """Py for each output, and the diagonal of P, with P centred. Cut-offs run along the last axis.

    A cut-off inside a tied block keeps the same fraction of each of its directions.
    """
    spectrum, U = with_constant(*basis)
    n, rank = U.shape
    U = U - U.mean(axis=0)
    starts, lengths = blocks(np.r_[spectrum, 0], "spread")
    kept = np.clip((cutoffs - starts[:, None]) / lengths[:, None], 0, 1).repeat(lengths, axis=0)
    null = np.clip((cutoffs - rank) / max(n - rank, 1), 0, 1)
    extra = kept[:rank] - null  # P = null I + U diag(extra) Uᵀ
    Py = [null * v[:, None] + U @ (extra * (v @ U)[:, None]) for v in y.T]
    return np.array(Py), null * (1 - 1 / n) + U**2 @ extra


def tail_difference(
    K_a: ArrayLike,
    K_b: ArrayLike,
    y: ArrayLike,
    k: ArrayLike,
    *,
    confidence: float = 0.95,
    keep_repeats: bool = False,
    max_rows: int = MAX_ROWS,
) -> TailDifference:
    """How much more energy kernel a leaves behind than kernel b, after ``k`` directions each.

    With P the projection on a kernel's first k directions and M = P_b - P_a, the estimate is
    ``y @ M @ y / n`` for the centred labels, summed over any outputs. Noise of one variance
    cancels from it (Proposition 11.5), and the interval is widened by as much as unequal variances
    could leave. An interval below zero favours a, and one above zero favours b.

    Parameters
    ----------
    K_a, K_b : arrays of shape (n, n)
        Gram matrices. Neither may have been fitted to ``y``.
    y : array of shape (n,) or (n, m), or class labels
        As in :func:`compare_kernels`.
    k : int, or an array of them
        Chosen without looking at ``y``. Each interval holds by itself, not with all the others.
    confidence : float
        The interval uses a normal approximation, and assumes independent noise.
    keep_repeats : bool
        As in :func:`compare_kernels`.
    max_rows : int
        Refuse a larger matrix.

    Examples
    --------
    >>> x, f, smooth = et.families.running_example()
    >>> y = f + np.random.default_rng(0).normal(0, 0.5, len(x))
    >>> found = et.tail_difference(np.outer(x, x), smooth, y, k=8)
    >>> found.low > 0  # the linear kernel leaves more behind
    True
    """
    confidence = _inputs.probability(confidence, "confidence")
    cutoffs = _inputs.levels(k, "k", ndims=(0, 1))
    named = {"K_a": K_a, "K_b": K_b}
    labels = _labels.read_beside(named, y, keep_repeats, max_rows, gram=True)
    if np.any(cutoffs % 1) or cutoffs.min() < 1 or cutoffs.max() > labels.given:
        raise ValueError(f"k must hold whole numbers from 1 to n = {labels.given}, got {k!r:.60}")
    bases = []
    for name, K in named.items():
        gram = labels.select(K, name, True, max_rows)
        bases.append(unit_trace(eigensystem(gram, _inputs.precision(K), name)))
        rank = len(bases[-1].values)
        if bases[-1].blur == 1 and cutoffs.max() > rank:
            raise ValueError(
                f"only {rank} directions of {name} stand above round-off, so k may run from 1 to "
                f"{rank}. For more, {REMEDY}"
            )

    unit = np.abs(labels.values).max()  # the variance takes fourth powers
    found = _difference(bases[0], bases[1], labels.values / unit, cutoffs.ravel(), confidence)
    estimate, low, high = (unit**2 * x if cutoffs.ndim else float(unit**2 * x[0]) for x in found)
    k = cutoffs.astype(int) if cutoffs.ndim else int(cutoffs)
    return TailDifference(k, estimate, low, high, confidence)


def _difference(a: Basis, b: Basis, y: Array, cutoffs: Array, confidence: float) -> Array:
    """yᵀMy/n at each cut-off, and the two ends of its interval.

    The bias Σ M_ii σ_i² is bounded through the leave-one-out residuals, since 0 <= σ_i² <= E r_i².
    """
    ridges = [leave_one_out(basis.values, basis.U, y) for basis in (a, b)]
    r = min(ridges, key=lambda ridge: ridge.error).residuals
    (Pa_y, Pa_diagonal), (Pb_y, Pb_diagonal) = _project(a, y, cutoffs), _project(b, y, cutoffs)
    My, diagonal = Pb_y - Pa_y, Pb_diagonal - Pa_diagonal

    estimate = np.einsum("im,mik->k", y, My)
    terms = (2 * np.einsum("im,mik->ik", r, My)) ** 2
    variance = terms.sum(axis=0)
    # When a few terms make up the variance it is itself uncertain, so use Student's quantile, to
    # first order in the reciprocal of their effective number.
    reciprocal = np.sum((terms / np.where(variance > 0, variance, 1)) ** 2, axis=0)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    quantile = z + (z**3 + z) / 4 * reciprocal
    round_off = len(y) * EPS * np.sum(y**2)
    margin = quantile * np.sqrt(variance) + round_off
    squares = np.sum(r**2, axis=1)
    low = estimate - squares @ np.maximum(diagonal, 0) - margin
    high = estimate + squares @ np.maximum(-diagonal, 0) + margin
    return np.array([estimate, low, high]) / len(y)
