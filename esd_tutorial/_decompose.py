"""Eigen- and singular value decompositions that know which differences are only round-off.

Each also reports its *blur*: the share of a vector's length that round-off may have moved into the
null space. It is 1 if the spectrum fades into round-off, so that real directions may be lost there.
"""

from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from ._inputs import EPS, SINGLE, Array, slack
from ._results import bar

REMEDY = (
    "work in float64 from the inputs on, standardise the columns, pass features in place of their "
    "Gram matrix, or use a less smooth kernel"
)


class Basis(NamedTuple):
    """Decreasing eigen- or singular values, with their vectors as the columns of ``U``."""

    values: Array
    U: Array
    blur: float


def row_blocks(n: int, width: int) -> list[slice]:
    """Runs of rows for which arrays with ``width`` columns stay small."""
    step = max(256, 2**16 // width)
    return [slice(top, top + step) for top in range(0, n, step)]


def order_is_lost(blur: float, outside: float, whole: float) -> bool:
    """Whether round-off could account for the norm ``outside`` the span, of a ``whole`` vector."""
    return blur > 0 and outside <= blur * whole * (1 + 1e-12)


def lost_in_round_off(basis: Basis, eps: float) -> bool:
    """Whether float32 has lost directions that ridge might have used, such as a small column's."""
    return eps >= SINGLE and basis.blur == 1


def clearly_beyond(k: int, rank: int) -> bool:
    """Whether an ESD is so far past the rank that the order of the lost directions decides it."""
    return k > 1.1 * rank + 2


def relative_tolerance(size: int, eps: float) -> float:
    """Round-off from storing the input at precision ``eps``, or from decomposing it in float64."""
    return max(4 * eps, max(size, 64) * EPS)


def merge_ties(values: Array, tolerances: Array) -> Array:
    """Give each run of decreasing values, no wider than its first one's tolerance, its mean."""
    merged, end = values.copy(), 0
    for start in np.flatnonzero(-np.diff(values) <= tolerances[:-1]):
        if start >= end:
            end = int(np.searchsorted(-values, tolerances[start] - values[start], side="right"))
            merged[start:end] = values[start:end].mean()
    return merged


def _blur(values: Array, rank: int) -> float:
    """A true null space lies below a cliff, far steeper than any step after the first."""
    if rank in (0, len(values)):
        return 0.0
    cliff, steps = np.abs(values[rank:]).max() / values[rank - 1], values[int(rank > 2) : rank]
    return float(cliff) if 5 * cliff < np.min(steps[1:] / steps[:-1], initial=1) else 1.0


def _settle(values: Array, U: Array, eps: float, name: str) -> Basis:
    """From increasing computed eigenvalues to a spectrum, with round-off read as ties and zeros."""
    values, U = values[::-1].astype(float), U[:, ::-1]
    top = max(values[0], 0.0)
    if values[-1] < -slack(eps) * top:
        raise ValueError(f"{name} is not positive semidefinite: it has eigenvalue {values[-1]:.3g}")
    # Negative eigenvalues measure the round-off. With enough of them, the dtype's bound is idle.
    measured = np.count_nonzero(values < 0) >= 8
    floor = max(relative_tolerance(len(values), 0 if measured else eps) * top, -3 * values[-1])
    kept = values[values > floor]
    spectrum = np.r_[merge_ties(kept, floor + 4 * eps * kept), np.zeros(len(values) - len(kept))]
    # In float32, one column in large units is enough to sink the others without a trace.
    swamped = eps >= SINGLE and 0 < len(kept) < min(20, len(values)) and top > 0.8 * kept.sum()
    return Basis(spectrum, np.ascontiguousarray(U), 1.0 if swamped else _blur(values, len(kept)))


def _exactly_centred(gram: Array, eps: float) -> Array:
    """Centring in float32 leaves an error that is far above other round-off. Take it out."""
    if eps < SINGLE or np.abs(gram.mean(axis=0)).max() >= 1e-3 * np.abs(gram).mean():
        return gram
    gram = gram - gram.mean(axis=0)
    return gram - gram.mean(axis=1, keepdims=True)


def eigensystem(gram: Array, eps: float, name: str) -> Basis:
    """All n eigenvalues and eigenvectors of a positive semidefinite matrix."""
    return _settle(*np.linalg.eigh(_exactly_centred(gram, eps)), eps, name)


def rotate(gram: Array, f: Array, eps: float, name: str) -> Basis:
    """:func:`eigensystem`, but holding ``f.T @ U`` in place of U, which costs half as much.

    LAPACK first reduces the matrix to a tridiagonal one by reflections. We apply those to the few
    columns of ``f``, and never to the n eigenvectors.
    """
    gram = _exactly_centred(gram, eps)
    if len(gram) < 256 or np.iscomplexobj(f) or not find_spec("scipy"):  # a browser has no SciPy
        values, U = np.linalg.eigh(gram)
        return _settle(values, f.T @ U, eps, name)
    from scipy.linalg import eigh_tridiagonal, get_lapack_funcs

    reduce, reflect = get_lapack_funcs(["sytrd", "ormqr"], [gram])
    unit, work = max(gram.max(), -gram.min()) or 1, 64 * max(f.shape)
    packed, diagonal, beside, tau, _ = reduce(gram.T / unit, lower=1, lwork=work, overwrite_a=1)
    f = np.r_[f[:1], reflect("L", "T", packed[1:, :-1], tau, f[1:], work)[0]].astype(gram.dtype)
    del packed
    values, U = eigh_tridiagonal(diagonal, beside)
    return _settle(values * unit, f.T @ U, eps, name)


def singular_system(X: Array, eps: float, *, rows: int = 0) -> tuple[Basis, Array]:
    """The singular values above round-off with their U, and V transposed.

    Each column is rounded in its own units, so the rank is judged with the columns scaled to
    length one. ``X`` may stand for a taller matrix, with ``rows`` rows and the same XᵀX.
    """
    n, p = rows or len(X), X.shape[1]
    lengths = np.hypot.reduce(np.abs(X))
    order = np.argsort(-lengths)  # long columns first, so small singular values keep their digits
    lengths = np.where(lengths > EPS**2 * lengths.max(), lengths, lengths.max() or 1)[order]
    U, s, Vt = np.linalg.svd(X[:, order] / lengths, full_matrices=False)
    floor = eps * (1 + (p / n) ** 0.5) + relative_tolerance(max(n, p), min(eps, SINGLE)) * s[0]
    # Whitening, as in Nyström features, lifts round-off to a plateau. Real spectra keep falling.
    faint = s[s < EPS**0.5 * s[0]]
    if len(faint) >= 8 and faint[len(faint) // 4] < 10 * faint[3 * len(faint) // 4]:
        floor = max(floor, 5 * faint[len(faint) // 4])
    rank = int(np.count_nonzero(s > floor))
    turn, values, Vt = np.linalg.svd(s[:rank, None] * Vt[:rank] * lengths, full_matrices=False)
    values = merge_ties(values, floor * np.hypot.reduce(np.abs(Vt) * lengths, axis=1))
    return Basis(values, U[:, :rank] @ turn, _blur(s, rank)), Vt[:, np.argsort(order)]


def tall_system(X: Array, eps: float, title: str, progress: bool) -> Basis:
    """:func:`singular_system` a block of rows at a time, holding little more than its U."""
    count = 1 + len(X) // max(8 * X.shape[1], 4096)
    factors = [np.linalg.qr(piece) for piece in bar(np.array_split(X, count), title, progress)]
    (values, left, blur), _ = singular_system(np.vstack([R for _, R in factors]), eps, rows=len(X))
    U = np.empty((len(X), len(values)))
    for out, turn in zip(np.array_split(U, count), np.split(left, count), strict=True):
        np.matmul(factors.pop(0).Q, turn, out=out)
    return Basis(values, U, blur)
