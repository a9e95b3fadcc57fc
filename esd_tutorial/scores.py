"""Chapter 12's two baselines: ridge's leave-one-out error, and centred kernel alignment.

Both take a kernel as :func:`unit_trace` gives it. The centred labels ``y`` have a column for each
output.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._decompose import Basis, row_blocks
from ._inputs import EPS, Array


class TunedRidge(NamedTuple):
    """Ridge at its best penalty: its leave-one-out ``residuals``, and their mean square.

    ``noise_var`` is the label noise variance that the fit suggests. It tends to be too high.
    """

    residuals: Array
    error: float
    noise_var: float


def unit_trace(basis: Basis) -> Basis:
    """A kernel's positive eigenvalues, scaled to sum to 1, and their eigenvectors."""
    spectrum = basis.values[basis.values > 0] / (basis.values.sum() or 1)
    return Basis(spectrum, np.ascontiguousarray(basis.U[:, : len(spectrum)]), basis.blur)


def with_constant(spectrum: Array, U: Array, blur: float) -> tuple[Array, Array]:
    """Put the constant, if it is not in the span already, right after the kernel's directions.

    Otherwise centring the labels would push a line through the origin out of a linear kernel's
    span. Centred labels have nothing along the constant itself, so a centred kernel needs none.
    """
    rest = 1 - U @ U.sum(axis=0)
    if blur == 1 or not 1e-12 < np.mean(rest**2) < 1 - 1e-12:
        return spectrum, U
    return np.r_[spectrum, spectrum[-1] / 2], np.c_[U, rest / np.linalg.norm(rest)]


def _fits(U: Array, y: Array, shares: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Ry and the diagonals of R and R², for a block of rows at a time and every penalty at once.

    Plain ridge leaves the residuals Ay, where A = ν(K + ν)⁻¹ multiplies each eigenvector by its
    entry of ``shares``, and the null space by 1. With an intercept the residuals are Ry, where

        R = A - A1 (A1)ᵀ / 1ᵀA1.
    """
    columns = np.c_[np.ones(len(y)), y]
    inside = U.T @ columns
    null_diagonal = 1 - np.einsum("ij,ij->i", U, U)
    null_diagonal[null_diagonal < 1e-12] = 0  # or round-off would outweigh the smallest shares
    outside = (columns - U @ inside) * (null_diagonal > 0)[:, None]
    sums = (outside[:, 0] @ outside)[:, None] + (inside[:, :1] * inside).T @ shares  # 1ᵀA[1, y]
    a, unspanned = inside[:, :1], outside[:, :1]  # the vector of ones, in two parts
    length_squared = np.sum(unspanned**2)

    for rows in row_blocks(len(y), shares.shape[1] * columns.shape[1]):
        V, null = U[rows], null_diagonal[rows, None]
        A1, *Ay = (
            outside[rows, j, None] + V @ (shares * z[:, None]) for j, z in enumerate(inside.T)
        )
        pull = A1 / sums[0]
        Ry = np.array(Ay) - pull * sums[1:, None]
        R = np.maximum(null + V**2 @ shares - pull * A1, EPS**4)
        # A row of R has a part in the null space and a part in the span. Square each by itself.
        RR = null - 2 * pull * unspanned[rows] + pull**2 * length_squared
        RR[RR < 1e-13] = 0
        RR += V**2 @ shares**2 - 2 * pull * (V @ (shares**2 * a)) + pull**2 * (a.T**2 @ shares**2)
        yield Ry, R, np.maximum(RR, R**2)


def leave_one_out(spectrum: Array, U: Array, y: Array) -> TunedRidge:
    """Tune ridge, with an unpenalised intercept, by the residuals r_i = (Ry)_i / R_ii.

    That is the error at row i of the fit to all the other rows. The noise estimate is the mean of
    (Ry)_i² / (R²)_ii, in which noise of variance σ0² gives each term the mean σ0².
    """
    # Five penalties a decade, from far below the smallest eigenvalue to far above the largest.
    penalties = 10 ** (np.arange(np.floor(5 * np.log10(spectrum.min(initial=1))) - 30, 16) / 5)
    shares = penalties / (spectrum[:, None] + penalties)
    errors = np.zeros(len(penalties))
    for Ry, R, _ in _fits(U, y, shares):
        errors += np.sum((Ry / R) ** 2, axis=(0, 1)) / y.size
    best = np.flatnonzero(errors <= errors.min() * (1 + 1e-9))[-1]

    residuals, noise_var = [], 0.0
    for Ry, R, RR in _fits(U, y, shares[:, [best]]):
        residuals.append((Ry / R)[..., 0].T)
        noise_var += float(np.sum(Ry**2 / RR) / y.size)
    return TunedRidge(np.concatenate(residuals), float(errors[best]), noise_var)


def centred_alignment(spectrum: Array, U: Array, y: Array) -> float:
    """The cosine between the centred kernel and ``y @ y.T``."""
    mean = np.sqrt(spectrum / len(y)) * U.sum(axis=0)
    norm = np.linalg.norm(np.diag(spectrum) - np.outer(mean, mean))
    if norm <= 4 * len(y) * EPS:
        return 0.0
    return float(np.sum(spectrum @ (U.T @ y) ** 2) / (norm * np.linalg.norm(y.T @ y)))
