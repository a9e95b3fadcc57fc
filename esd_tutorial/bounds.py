"""Chapter 11: bounds on the ESD that allow the noise to be unequal and heavy-tailed.

After k directions the centred labels leave e = (I - P)y. If label i has noise variance σ_i², then

    E Σ e_i² = n T(k) + Σ q_i σ_i²,   where q is the diagonal of the centred I - P.

So d† > k exactly when E Σ e_i² > Σ (q_i + k/n) σ_i². The leave-one-out residuals r stand in for
the unknown variances, since E r_i² >= σ_i². The direction of each bias is proved (Theorem 11.4);
the margins for chance are normal approximations.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ._decompose import row_blocks
from ._inputs import Array
from .span import blocks


class Noise(NamedTuple):
    """What is known of the noise, summed over the outputs.

    ``squares`` holds each row's r_i². ``level`` is the mean of σ_i², which was ``given`` or else
    estimated. If it was measured, ``dof`` says how well.
    """

    squares: Array
    level: float
    given: bool
    dof: float | None

    def limits(self, chance: float) -> tuple[float, float]:
        """A range for the true level, which is beyond each end with probability ``chance``."""
        if self.dof is None:
            return self.level, self.level
        # The cube root of a chi-square over its degrees of freedom is nearly normal.
        variance = 2 / (9 * self.dof)
        margin = -NormalDist().inv_cdf(chance) * variance**0.5
        most, least = np.maximum([1 - variance + margin, 1 - variance - margin], 1e-3) ** 3
        return self.level / most, self.level / least

    def spread(self, outputs: int) -> float:
        """The standard deviation of a row's squared noise: as seen, but at least a Gaussian's."""
        return max(float(self.squares.std()), np.sqrt(2 / outputs) * self.level)

    def check(self, outputs: int) -> None:
        """Refuse a level that is clearly above the leave-one-out error.

        A sample that misses a heavy tail understates both the error and its spread. So four
        standard errors are not enough: we also ask for a ratio, which falls as the sample grows.
        """
        error, root = self.squares.mean(), np.sqrt(len(self.squares))
        most = max(error + 4 * self.spread(outputs) / root, error * min(3, 1 + 30 / root))
        if self.given and most < self.limits(1e-4)[0]:
            raise ValueError(
                f"label_noise_var is {self.level / error:.3g} times the error with "
                "which the labels can be predicted, and no prediction beats the noise. Give it in "
                "the squared units of the labels. Leave it out if it is unsure, or comes from rare "
                "huge errors that this sample may have missed. If the labels are noiseless, "
                "pass them as the target of from_gram, from_features or ESDTracker"
            )


class Bounds(NamedTuple):
    """Bounds on one kernel's ESD, its ``estimate``, and the estimates of T(0), ..., T(n)."""

    at_least: int
    low: int
    estimate: int
    high: int
    tails: Array


def _sums(U: Array, y: Array, r2: Array, k: Array, mean_q: Array) -> Array:
    """Six sums over the rows, at each cut-off ``k``: those up to the rank, and then n."""
    n, rank = U.shape
    coordinates, means = U.T @ y, U.mean(axis=0)
    sums = np.zeros((6, len(k)))
    for rows in row_blocks(n, len(k)):
        V, r = np.pad(U[rows], ((0, 0), (1, 0))), r2[rows, None]  # k = 0 keeps nothing
        e2, q = np.zeros((2, len(V), len(k)))  # and k = n leaves nothing
        for labels, z in zip(y[rows].T, coordinates.T, strict=True):
            e2[:, : rank + 1] += (labels[:, None] - np.cumsum(V * np.r_[0, z], axis=1)) ** 2
        q[:, : rank + 1] = 1 - 1 / n - np.cumsum((V - np.r_[0, means]) ** 2, axis=1)
        D = e2 - (q + k / n) * r
        uneven = (q - mean_q) * r
        terms = e2, e2**2, D, D**2, np.maximum(uneven, 0), np.maximum(-uneven, 0)
        sums += [term.sum(axis=0) for term in terms]
    return sums


def _first(holds: Array) -> int:
    """The first cut-off from 1 at which ``holds[k]``, or n if there is none."""
    return 1 + int(np.argmax(np.r_[holds[1:-1], True]))


def esd_bounds(
    spectrum: Array, U: Array, y: Array, noise: Noise, confidence: float, *, lost: bool
) -> Bounds:
    """Test every cut-off. If ``lost``, round-off has hidden the order of those beyond the rank."""
    n, rank = U.shape
    k = np.unique(np.r_[np.arange(rank + 1), n])
    total_q = np.zeros(len(k))
    total_q[: rank + 1] = n - 1 - np.r_[0, np.cumsum(1 - n * U.mean(axis=0) ** 2)]
    e2, e4, D, D2, bias_up, bias_down = _sums(U, y, noise.squares, k, total_q / n)
    ends = np.r_[blocks(spectrum, "spread")[0], np.arange(rank, len(k))] if rank else [0, 1]

    def everywhere(values: Array) -> Array:
        """Ties are spread, so whatever is linear in the tail is linear inside a tied block."""
        return np.interp(np.arange(n + 1), k[ends], values[ends])

    # With no noise level: d† > k is shown while the sum of the D_i is clearly positive.
    error = np.sqrt(np.maximum(D2 - D**2 / n, 0))
    at_least = _first(everywhere(D - NormalDist().inv_cdf(confidence) * error) <= 0)

    # With one: the excess estimates n(T(k) - kσ²), give or take the bias from unequal variances.
    excess = e2 - (total_q + k) * noise.level
    low, high = 1, n
    if noise.given:
        chance = (1 - confidence) / 2
        error = np.sqrt(np.maximum(e4 - e2**2 / n, n * noise.spread(y.shape[1]) ** 2))
        margin = -NormalDist().inv_cdf(chance) * error
        # A sample that missed its rare large errors understates their spread too.
        quiet = max(1, noise.level / noise.squares.mean()) ** 2
        less, more = (abs(limit - noise.level) * (total_q + k) for limit in noise.limits(chance))
        low = _first(everywhere(excess - bias_up - np.hypot(margin, more)) <= 0)
        most = everywhere(excess + bias_down + np.hypot(quiet * margin, less))
        if lost:  # the tail may not fall at all beyond the rank
            most[rank:] = most[rank] - np.arange(n + 1 - rank) * noise.level
        high = 1 + int(np.flatnonzero(most[:n] >= 0).max(initial=0))

    at_least = min(at_least, rank + 1) if lost else at_least
    low = max(at_least, min(low, rank + 1) if lost else low)
    high = max(low, high)
    estimate = int(np.clip(_first(everywhere(excess) <= 0), low, high))
    return Bounds(at_least, low, estimate, high, everywhere(e2 - total_q * noise.level) / n)
