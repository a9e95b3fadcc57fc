"""Chapter 12: compare kernels, or sets of features, on one set of noisy labels."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs, _labels
from ._decompose import (
    Basis,
    clearly_beyond,
    eigensystem,
    lost_in_round_off,
    order_is_lost,
    tall_system,
)
from ._inputs import EPS, MAX_ROWS
from ._table import KernelComparison, KernelScore
from .bounds import Noise, esd_bounds
from .scores import centred_alignment, leave_one_out, unit_trace, with_constant
from .span import effective_dimension

_HELD_BYTES = 5e8  # eigenvectors beyond this are computed twice, to save memory


def compare_kernels(
    kernels: Mapping[Hashable, ArrayLike],
    y: ArrayLike,
    label_noise_var: float | None = None,
    *,
    confidence: float = 0.95,
    noise_dof: float | None = None,
    keep_repeats: bool = False,
    max_rows: int = MAX_ROWS,
) -> KernelComparison:
    """Score named Gram matrices on noisy labels, with bounds on each ESD (Theorem 11.4).

    The noise must be independent from label to label. It may be unequal and heavy-tailed.

    Parameters
    ----------
    kernels : dict from name to array of shape (n, n)
        None of them may have been fitted to ``y``.
    y : array of shape (n,), or (n, m) for m outputs, or class labels
        Floats are quantities. Text and categories are classes, and become one-hot columns.
        Integers that could be either are refused. Rows that copy an earlier row and its label are
        dropped, and the mean is subtracted.
    label_noise_var : float, optional
        The noise variance of one label, averaged over the rows and outputs. Without it, the ESD
        has only a lower bound. A value that the labels contradict is refused.
    confidence : float
        For each bound by itself, by a normal approximation.
    noise_dof : float, optional
        Say that ``label_noise_var`` was measured with this many degrees of freedom.
    keep_repeats : bool
        Say that every row is a separate example, so that none is dropped or refused as a copy.
    max_rows : int
        Refuse a larger matrix.

    Returns
    -------
    KernelComparison
        A table with a row for each kernel, in the order given. Look a row up by name, or pass
        ``table.rows`` to ``pandas.DataFrame``. A row has these fields:

        - ``name``;
        - ``at_least``: a lower confidence bound for the ESD that needs no noise level;
        - ``low``, ``high``: a confidence interval, which is ``informative`` if ``high`` is at
          most four times ``low``. With no noise level it runs from ``at_least`` to n;
        - ``estimate``: a value inside that interval, or None if round-off has destroyed it;
        - ``outside_span``: the target's mean square that no kernel fit with an intercept reaches;
        - ``effective_dimension``: of the kernel scaled to trace 1, at penalty 1/n;
        - ``alignment``: the cosine between the centred kernel and the centred ``y @ y.T``;
        - ``loo_error``: the leave-one-out mean squared error of ridge with an intercept, at its
          best penalty, or NaN if round-off has destroyed it. Compare it with
          ``table.baseline_error``, that of predicting the mean.

        Mean squares are averaged over the outputs. With no noise level, ``estimate`` and
        ``outside_span`` use one from the best ridge fit. They then tend to be too low, and are not
        printed. ``table.plot()`` draws the tails behind the rows.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = np.linspace(-1, 1, 200)
    >>> y = np.cos(6 * x) + rng.normal(0, 0.3, 200)
    >>> kernels = {"linear": np.outer(x, x), "rbf": np.exp(-8 * np.subtract.outer(x, x) ** 2)}
    >>> table = et.compare_kernels(kernels, y, label_noise_var=0.09)
    >>> table["rbf"].high < table["linear"].low
    True
    """
    labels = _labels.read_beside(_titled(kernels, gram=True), y, keep_repeats, max_rows, gram=True)
    return score(kernels, labels, label_noise_var, confidence, noise_dof, max_rows, gram=True)


def compare_features(
    features: Mapping[Hashable, ArrayLike],
    y: ArrayLike,
    label_noise_var: float | None = None,
    *,
    confidence: float = 0.95,
    noise_dof: float | None = None,
    keep_repeats: bool = False,
    max_rows: int = MAX_ROWS,
    max_bytes: float = 4e9,
    progress: bool = True,
) -> KernelComparison:
    """The table of :func:`compare_kernels` for named (n, p) matrices, such as embeddings.

    Each matrix F stands for the Gram matrix ``F @ F.T`` (Proposition 1.1), which is never formed.
    For n > p the time is linear in n. The work holds a few float64 copies of one matrix, and is
    refused if one would be larger than ``max_bytes``, or if n and p are both above ``max_rows``.
    A progress bar appears after two seconds, unless ``progress`` is false.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-1, 1, 5000)
    >>> y = np.where(x**2 + rng.normal(0, 0.1, 5000) > 0.3, "outer", "inner")
    >>> table = et.compare_features({"line": np.vander(x, 2), "curve": np.vander(x, 9)}, y)
    >>> table["curve"].loo_error < table["line"].loo_error / 2
    True
    """
    limit = _inputs.number(max_bytes, "max_bytes", inf_ok=True)
    titled = _titled(features, gram=False)
    for title, given in titled.items():
        if 8 * np.prod(getattr(given, "shape", ()), dtype=float) > limit:
            raise ValueError(
                f"{title} is above the limit of {limit / 1e9:g} GB as float64; "
                "subsample, use fewer features, or raise max_bytes"
            )
    labels = _labels.read_beside(titled, y, keep_repeats, max_rows, gram=False)
    options = label_noise_var, confidence, noise_dof, max_rows
    return score(features, labels, *options, gram=False, progress=progress)


def _titled(matrices: Any, gram: bool) -> dict[str, Any]:
    """The matrices, under the titles by which errors name them."""
    argument, each = ("kernels", "{'rbf': K}") if gram else ("features", "{'layer 1': F}")
    if not isinstance(matrices, Mapping):
        raise TypeError(f"{argument} must be a dict from names to matrices, such as {each}")
    if not matrices:
        raise ValueError(f"{argument} is empty")
    return {f"{argument}[{name!r}]": matrix for name, matrix in matrices.items()}


def score(
    matrices: Mapping[Any, Any],
    labels: _labels.Labels,
    label_noise_var: float | None,
    confidence: float,
    noise_dof: float | None,
    max_rows: int,
    *,
    gram: bool,
    progress: bool = False,
) -> KernelComparison:
    """The table for labels that have come in by the door, and for Gram matrices or features."""
    confidence = _inputs.probability(confidence, "confidence")
    if label_noise_var is not None:
        label_noise_var = _inputs.number(label_noise_var, "label_noise_var", positive=True)
    if noise_dof is not None:
        if label_noise_var is None:
            raise ValueError("noise_dof describes label_noise_var, so pass both or neither")
        noise_dof = _inputs.number(noise_dof, "noise_dof", positive=True)
    unit = float(np.abs(labels.values).max()) ** 2  # the bounds take fourth powers
    y = labels.values / np.sqrt(unit)
    n, outputs = y.shape
    titles = dict(zip(matrices, _titled(matrices, gram), strict=True))

    def decompose(name: Hashable) -> Basis:
        given, title = matrices[name], titles[name]
        matrix = labels.select(given, title, gram, max_rows)
        if gram:
            return unit_trace(eigensystem(matrix, _inputs.precision(given), title))
        s, U, blur = tall_system(matrix, _inputs.precision(given), title, progress)
        return unit_trace(Basis((s / s.max(initial=0)) ** 2, U, blur))

    # First fit ridge with every kernel, because all the bounds use the best fit's residuals.
    held: dict[Hashable, Basis] = {}
    ridges, errors = {}, {}
    for name in matrices:
        if sum(basis.U.nbytes for basis in held.values()) > _HELD_BYTES:
            held.popitem()
        held[name] = decompose(name)
        ridges[name] = leave_one_out(held[name].values, held[name].U, y)
        lost = lost_in_round_off(held[name], _inputs.precision(matrices[name]))
        errors[name] = np.nan if lost else ridges[name].error * unit
    best = min(ridges, key=lambda name: ridges[name].error)
    level = ridges[best].noise_var if label_noise_var is None else label_noise_var / unit
    squares = np.sum(ridges[best].residuals ** 2, axis=1) + (100 * EPS) ** 2  # round-off is noise
    noise = Noise(squares, level * outputs, given=label_noise_var is not None, dof=noise_dof)
    noise.check(outputs)

    rows, tails = {}, {}
    for name in reversed(list(matrices)):  # the last one is still held
        spectrum, U, blur = held.pop(name) if name in held else decompose(name)
        alignment = centred_alignment(spectrum, U, y)
        dimension = effective_dimension(np.r_[spectrum, 0], 1 / n)
        spectrum, U = with_constant(spectrum, U, blur)
        rank, outside = len(spectrum), np.linalg.norm(y - U @ (U.T @ y))
        lost = order_is_lost(blur, float(outside), float(np.linalg.norm(y)))
        found = esd_bounds(spectrum, U, y, noise, confidence, lost=lost)
        tails[name] = found.tails[1:] * unit
        rows[name] = KernelScore(
            name=name,
            estimate=None if lost and clearly_beyond(found.estimate, rank) else found.estimate,
            low=found.low,
            high=found.high,
            informative=found.high <= 4 * found.low,
            outside_span=max(0.0, float(found.tails[rank])) * unit / outputs,
            effective_dimension=dimension,
            alignment=alignment,
            loo_error=errors[name],
            at_least=found.at_least,
        )
    return KernelComparison(
        rows=tuple(rows[name] for name in matrices),
        label_noise_var=label_noise_var or level * unit,
        noise_source=None if noise.given else str(best),
        confidence=confidence,
        tails=np.array([tails[name] for name in matrices]),
        outputs=outputs,
        baseline_error=float(np.mean(y**2)) * unit * (n / (n - 1)) ** 2,
        copies=labels.given - n,
    )
